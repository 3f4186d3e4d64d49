package jsonx_test

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/vibench/vibench/internal/jsonx"
)

type reply struct {
	Name   string             `json:"name"`
	Seed   uint64             `json:"seed,omitempty"`
	Steps  int                `json:"steps" default:"5"`
	ELBO   *float64           `json:"elbo,omitempty"`
	Values []float64          `json:"values,omitempty"`
	Extra  map[string]float64 `json:"extra,omitempty"`
}

func TestDecodeReadsWhatProgramsWrite(t *testing.T) {
	const text = `{"na\u006de": "a \" NaN é", "seed": 18446744073709551615, "values": [-Infinity, "Infinity", -1], "extra": {"k": 2}}`
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := reply{`a " NaN é`, math.MaxUint64, 5, nil, []float64{math.Inf(-1), math.Inf(1), -1}, map[string]float64{"k": 2}}
	for _, data := range [][]byte{[]byte(text), wide} {
		var got reply
		if err := jsonx.Decode(data, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestIgnoreUnknownSkipsOtherKeysAndNulls(t *testing.T) {
	for text, want := range map[string]string{`{"name":"a","elob":1}`: `did you mean "elbo"?`, `{"name":"a","elbo":null}`: "got null"} {
		var got reply
		if err := jsonx.Decode([]byte(text), &got, jsonx.IgnoreUnknown); err != nil || got.ELBO != nil {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
		if err := jsonx.Decode([]byte(text), &got); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestDecodeRefusesWhatDoesNotFit(t *testing.T) {
	for text, want := range map[string]string{
		`{"seed":-1}`:              "seed: -1 is out of range",
		`{"steps":1e30}`:           "steps: 1e30 is out of range",
		"{\"values\":[1,\n1e999]}": "line 2: values[1]: 1e999 is too large",
		`{"extra":{"k":1,"k":2}}`:  "extra.k: is given twice",
		`{"name":"a"`:              "ends too soon",
		`[]`:                       "want an object, got an array",
	} {
		if err := jsonx.Decode([]byte(text), &reply{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
