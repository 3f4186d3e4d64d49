// Package jsonx decodes JSON that people and other programs wrote. It refuses unknown, repeated,
// missing and null keys, and its errors give the line, the path to the value, and the key or
// name that was probably meant.
//
// Fields are named by their json tags. A key is required unless its tag says omitempty or
// omitzero, or the field has a default tag, which holds JSON. A whole number may be written 3.0.
// NaN and the infinities are read as strings and in Python's bare spelling.
package jsonx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/vibench/vibench/internal/check"
)

// maxDepth bounds the nesting of arrays and objects.
const maxDepth = 200

// Option changes how Decode reads.
type Option func(*decoder)

// IgnoreUnknown skips unknown keys and reads null as an absent key, as befits the output of
// another program. The members of a union, such as distributions, are still read strictly.
func IgnoreUnknown(d *decoder) { d.lenient = true }

// Decode reads one JSON value into what target points to. Absent keys keep the target's values.
func Decode(data []byte, target any, options ...Option) error {
	data = standardise(data)
	d := &decoder{Decoder: tokens(data), data: data}
	for _, option := range options {
		option(d)
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("is empty; want JSON")
	}
	if err := d.value(reflect.ValueOf(target).Elem()); err != nil {
		return locate(data, err)
	}
	if rest := bytes.TrimLeft(data[d.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return fmt.Errorf("line %d: unexpected %.20q after the end of the JSON value", lineAt(data, len(data)-len(rest)), rest)
	}
	return nil
}

// Has reports whether data is an object with the key.
func Has(data []byte, key string) bool { return enter(tokens(standardise(data)), key) }

// Text returns a file's bytes as UTF-8, going by its byte-order mark if it has one.
func Text(data []byte) []byte {
	if len(data) == 0 || data[0] < 0xEF {
		return data
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return data
	}
	return text
}

// standardise returns UTF-8 in which bare NaN, Infinity and -Infinity have been quoted.
func standardise(data []byte) []byte {
	data = Text(data)
	if !bytes.Contains(data, []byte("NaN")) && !bytes.Contains(data, []byte("Infinity")) {
		return data
	}
	var out []byte
	copied, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		case !quoted && (c == 'N' || c == 'I' || c == '-'):
			for word := range nonFinite {
				if bytes.HasPrefix(data[i:], []byte(word)) {
					out = strconv.AppendQuote(append(out, data[copied:i]...), word)
					copied = i + len(word)
					i = copied - 1
					break
				}
			}
		}
	}
	return append(out, data[copied:]...)
}

// tokenOptions leave repeated keys to the decoder, which knows their path.
var tokenOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func tokens(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), tokenOptions...)
}

// enter moves into an object, up to the value of the key, and reports whether there is one.
func enter(in *jsontext.Decoder, key string) bool {
	if open, err := in.ReadToken(); err != nil || open.Kind() != '{' {
		return false
	}
	for in.PeekKind() == '"' {
		if name, err := readString(in); err == nil && string(name) == key {
			return true
		}
		if in.SkipValue() != nil {
			break
		}
	}
	return false
}

// enterElement moves into an array, up to element i, and reports whether there is one.
func enterElement(in *jsontext.Decoder, i int) bool {
	open, err := in.ReadToken()
	if err != nil || open.Kind() != '[' {
		return false
	}
	for ; i > 0 && err == nil; i-- {
		err = in.SkipValue()
	}
	return err == nil && in.PeekKind() != ']'
}

// locate puts the line before an error: that of the deepest value on its path that exists.
func locate(data []byte, err error) error {
	var fault *check.Error
	if !errors.As(err, &fault) {
		fault = &check.Error{Cause: err.Error()}
	}
	in, offset := tokens(data), 0
	for step := range strings.FieldsFuncSeq(fault.Path, func(r rune) bool { return r == '.' || r == '[' }) {
		i, notIndex := strconv.Atoi(strings.TrimSuffix(step, "]"))
		if notIndex != nil && !enter(in, step) || notIndex == nil && !enterElement(in, i) {
			break
		}
		offset = int(in.InputOffset())
	}
	offset = len(data) - len(bytes.TrimLeft(data[offset:], " \t\r\n,:"))
	if syntax := syntaxError(data); syntax != nil {
		offset, fault.Cause = int(syntax.ByteOffset), "invalid JSON: "+syntax.Err.Error()
		if errors.Is(syntax, io.ErrUnexpectedEOF) {
			fault.Cause = "invalid JSON: it ends too soon"
		}
		if strings.Count(string(syntax.JSONPointer), "/") > maxDepth {
			fault.Cause = tooDeep
		}
	}
	if strings.HasSuffix(fault.Cause, tooDeep) {
		fault.Path = fmt.Sprintf("%.40s…", fault.Path)
	}
	return fmt.Errorf("line %d: %w", lineAt(data, offset), fault)
}

// syntaxError finds broken syntax, which is the likelier cause of any other fault.
func syntaxError(data []byte) (syntax *jsontext.SyntacticError) {
	errors.As(tokens(data).SkipValue(), &syntax)
	return syntax
}

func lineAt(data []byte, offset int) int {
	return 1 + bytes.Count(data[:min(offset, len(data))], []byte("\n"))
}
