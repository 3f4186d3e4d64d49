package truth

import "github.com/vibench/vibench/model"

// judgeOf is the one place that maps a family to its judge.
func judgeOf(p model.Problem) judge {
	switch p.(type) {
	}
	return nil
}
