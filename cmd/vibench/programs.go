package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/vibench/vibench/bench"
	"github.com/vibench/vibench/model"
)

// programs are the other programs of a command: those on trial, and the user's own model.
type programs struct {
	execCommands []string
	modelCommand string
}

func (p *programs) addExecFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&p.execCommands, "exec", nil, "`command` of a program on trial; repeatable")
}

func (p *programs) addModelFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&p.modelCommand, "model", "", "`command` of a program that gives your own log density, in place of PROBLEM")
}

// startEntrants starts the programs of --exec, and returns what they enter as a suite with
// Entrants and KLMethods.
func (p *programs) startEntrants(*cobra.Command) (bench.Suite, error) {
	if len(p.execCommands) > 0 {
		return bench.Suite{}, errors.ErrUnsupported
	}
	return bench.Suite{}, nil
}

// startModel starts the program of --model.
func (p *programs) startModel(*cobra.Command) (model.Problem, error) {
	return nil, errors.ErrUnsupported
}

// stop ends every program that was started.
func (p *programs) stop() {}
