package gate

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/vibench/vibench/bench/record"
)

// File is a baseline file that has been checked against a plan, and awaits the results.
type File struct {
	path     string
	baseline *Baseline
	update   bool
}

// Open reads the baseline at path, so that one that does not fit the plan is refused before
// any work is done. To update it, it may be absent or for another race, but a file that is not
// a baseline is never overwritten.
func Open(path string, plan *record.Results, update bool) (*File, error) {
	baseline, err := Load(path)
	switch absent := errors.Is(err, fs.ErrNotExist); {
	case absent && update:
	case absent:
		return nil, fmt.Errorf("%s does not exist; make it with --update", path)
	case err != nil:
		return nil, err
	case !update:
		if err := baseline.Check(plan); err != nil {
			return nil, fmt.Errorf("%s: %w. If that is intended, take it with --update", path, err)
		}
	}
	return &File{path, baseline, update}, nil
}

// Judge compares the results with the baseline and, if the file was opened to update it, makes
// them the new baseline.
func (f *File) Judge(results *record.Results) (Verdict, error) {
	if !f.update {
		return Compare(f.baseline, results)
	}
	if !results.Complete() {
		return Verdict{}, errors.New("an unfinished race cannot be a baseline")
	}
	accepted, verdict, err := Accept(f.baseline, results)
	if accepted == nil {
		return verdict, err
	}
	return verdict, accepted.Save(f.path)
}
