package record

import "github.com/vibench/vibench/dist"

// KLRun is one KL method on one pair of distributions, over repeats with different seeds.
type KLRun struct {
	// Pair names the pair, its dimension included.
	Pair      string `json:"pair"`
	Method    string `json:"method"`
	Dimension int    `json:"dimension"`
	// Samples is 0, and Repeats 1, for a method that draws nothing.
	Samples int `json:"samples"`
	Repeats int `json:"repeats"`
	// Peer marks another library's method, which is reported and not gated.
	Peer bool `json:"peer,omitempty"`
	// Status is Converged or Failed; a pair that a method does not serve has no record.
	Status  Status      `json:"status"`
	Message string      `json:"message,omitempty"`
	Truth   dist.Number `json:"truth"`
	// Errors holds each repeat's estimate less the truth. Bias, Spread and RMSError are their
	// mean, standard deviation and root mean square.
	Errors   []float64   `json:"errors,omitempty"`
	Bias     dist.Number `json:"bias"`
	Spread   dist.Number `json:"spread"`
	RMSError dist.Number `json:"rms_error"`
	// Coverage is the share of repeats within two of their own standard errors of the truth.
	Coverage dist.Number `json:"coverage"`
	// Seconds is for one estimate.
	Seconds float64 `json:"seconds"`
}
