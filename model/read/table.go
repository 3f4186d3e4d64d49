package read

import (
	"errors"

	"github.com/vibench/vibench/model"
)

func parseTable([]byte, Options) (model.Problem, error) {
	return nil, errors.New("tables cannot be read yet")
}
