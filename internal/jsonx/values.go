package jsonx

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/vibench/vibench/internal/check"
)

type decoder struct {
	*jsontext.Decoder
	data    []byte
	lenient bool
	// inUnion is set while a member of a union is being read.
	inUnion bool
	// scout looks ahead for discriminators.
	scout      jsontext.Decoder
	scoutInput bytes.Buffer
	numbers    []float64
}

var (
	nonFinite = map[string]float64{"NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1)}
	tooDeep   = fmt.Sprintf("is nested too deeply; the limit is %d levels", maxDepth)
)

// value reads the next value into v, which is addressable.
func (d *decoder) value(v reflect.Value) error {
	if d.StackDepth() > maxDepth {
		return check.Errorf("", "%s", tooDeep)
	}
	switch target := v.Addr().Interface().(type) {
	case *float64:
		x, err := d.float()
		*target = x
		return err
	case *[]float64:
		return d.floats(target)
	case json.Unmarshaler:
		return d.raw(target.UnmarshalJSON)
	case encoding.TextUnmarshaler:
		text, err := d.text()
		if err != nil {
			return err
		}
		return target.UnmarshalText(text)
	case *any:
		return d.raw(func(raw []byte) error { return json.Unmarshal(raw, target) })
	}
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return d.value(v.Elem())
	case reflect.Interface:
		return d.member(v)
	case reflect.Struct:
		if tuples[v.Type()] {
			return d.tuple(v.NumField(), v.Field)
		}
		return d.object(v, "")
	case reflect.Map:
		return d.dictionary(v)
	case reflect.Array:
		return d.tuple(v.Len(), v.Index)
	case reflect.Slice:
		return d.slice(v)
	}
	return d.scalar(v)
}

func (d *decoder) scalar(v reflect.Value) error {
	switch {
	case v.CanFloat():
		x, err := d.float()
		v.SetFloat(x)
		return err
	case v.CanInt() || v.CanUint():
		return d.integer(v)
	case v.Kind() == reflect.String:
		text, err := d.text()
		v.SetString(string(text))
		return err
	}
	if kind := d.PeekKind(); kind != 't' && kind != 'f' {
		return d.mismatch("true or false")
	}
	v.SetBool(d.PeekKind() == 't')
	return d.SkipValue()
}

func (d *decoder) raw(use func([]byte) error) error {
	raw, err := d.ReadValue()
	if err != nil {
		return err
	}
	return use(raw)
}

// mismatch reports that the next value is not what was wanted.
func (d *decoder) mismatch(want string) error {
	switch d.PeekKind() {
	case '{':
		return check.Errorf("", "want %s, got an object", want)
	case '[':
		return check.Errorf("", "want %s, got an array", want)
	}
	return d.raw(func(raw []byte) error { return check.Errorf("", "want %s, got %.40s", want, raw) })
}

// text reads a string, which is valid until the next read.
func (d *decoder) text() ([]byte, error) {
	if d.PeekKind() != '"' {
		return nil, d.mismatch("a string")
	}
	return readString(d.Decoder)
}

func readString(in *jsontext.Decoder) ([]byte, error) {
	raw, err := in.ReadValue()
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1], nil
	}
	return jsontext.AppendUnquote(nil, raw)
}

func (d *decoder) float() (float64, error) {
	switch d.PeekKind() {
	case '0':
		raw, err := d.ReadValue()
		if err != nil {
			return 0, err
		}
		x, err := strconv.ParseFloat(string(raw), 64)
		if err != nil {
			return 0, check.Errorf("", "%.40s is too large for a 64-bit float", raw)
		}
		return x, nil
	case '"':
		text, err := d.text()
		if x, ok := nonFinite[string(text)]; ok || err != nil {
			return x, err
		}
		return 0, check.Errorf("", "want a number, got the string %.40q", text)
	}
	return 0, d.mismatch("a number")
}

func (d *decoder) integer(v reflect.Value) error {
	if d.PeekKind() != '0' {
		return d.mismatch("a whole number")
	}
	raw, err := d.ReadValue()
	if err != nil {
		return err
	}
	text := string(raw)
	if bytes.ContainsAny(raw, ".eE") {
		x, _ := strconv.ParseFloat(text, 64) // An overflow is refused below.
		if x != math.Floor(x) {
			return check.Errorf("", "want a whole number, got %.40s", raw)
		}
		text = strconv.FormatFloat(x, 'f', 0, 64)
	}
	if v.CanInt() {
		if n, err := strconv.ParseInt(text, 10, v.Type().Bits()); err == nil {
			v.SetInt(n)
			return nil
		}
	} else if n, err := strconv.ParseUint(text, 10, v.Type().Bits()); err == nil {
		v.SetUint(n)
		return nil
	}
	return check.Errorf("", "%.40s is out of range", raw)
}

// elements calls read on each element of an array.
func (d *decoder) elements(read func(i int) error) error {
	if d.PeekKind() != '[' {
		return d.mismatch("an array")
	}
	_, err := d.ReadToken()
	for i := 0; err == nil && d.PeekKind() != ']'; i++ {
		if err = read(i); err != nil {
			err = check.Under(check.Index("", i), err)
		}
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

func (d *decoder) floats(target *[]float64) error {
	d.numbers = d.numbers[:0]
	err := d.elements(func(int) error {
		x, err := d.float()
		d.numbers = append(d.numbers, x)
		return err
	})
	*target = append([]float64{}, d.numbers...)
	return err
}

func (d *decoder) slice(v reflect.Value) error {
	v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	grow := func(i int) error {
		if i == v.Cap() {
			v.Grow(max(i, 2))
		}
		v.SetLen(i + 1)
		return d.value(v.Index(i))
	}
	if !oneOrMany[v.Type()] {
		return d.elements(grow)
	}
	if d.PeekKind() != '[' {
		return grow(0)
	}
	if err := d.elements(grow); err != nil {
		return err
	}
	return check.NotEmpty("", v.Len())
}

func (d *decoder) tuple(want int, element func(int) reflect.Value) error {
	got := 0
	err := d.elements(func(i int) error {
		if got++; i >= want {
			return d.SkipValue()
		}
		return d.value(element(i))
	})
	if err == nil && got != want {
		return check.Errorf("", "has %d values, want %d", got, want)
	}
	return err
}

// member reads the member of a union that the object's discriminator names.
func (d *decoder) member(v reflect.Value) error {
	u := unions[v.Type()]
	if u == nil {
		return check.Errorf("", "cannot be read into a %v", v.Type())
	}
	if d.PeekKind() != '{' {
		return d.mismatch(fmt.Sprintf("an object with a %q", u.key))
	}
	name, err := d.discriminator(u)
	if err != nil {
		return err
	}
	i := slices.Index(u.names, string(name))
	if i < 0 {
		return check.Unknown(u.key, u.key, string(name), u.names)
	}
	member := reflect.New(u.members[i]).Elem()
	if member.Kind() == reflect.Pointer {
		member.Set(reflect.New(member.Type().Elem()))
	}
	nested := d.inUnion
	d.inUnion = true
	err = d.object(reflect.Indirect(member), u.key)
	d.inUnion = nested
	v.Set(member)
	if err != nil || nested {
		return err
	}
	return u.finish(v)
}

func (d *decoder) discriminator(u *union) ([]byte, error) {
	rest := d.data[d.InputOffset():]
	d.scoutInput = *bytes.NewBuffer(rest[bytes.IndexByte(rest, '{'):])
	d.scout.Reset(&d.scoutInput, tokenOptions...)
	if !enter(&d.scout, u.key) {
		return nil, check.First(d.keys(func(key []byte) error {
			if check.Nearest(string(key), []string{u.key}) != "" {
				return check.Unknown(string(key), "key", string(key), []string{u.key})
			}
			return d.SkipValue()
		}), check.Errorf(u.key, "is missing; the choices are %s", check.List(u.names)))
	}
	if d.scout.PeekKind() != '"' {
		return nil, check.Errorf(u.key, "want a string; the choices are %s", check.List(u.names))
	}
	return readString(&d.scout)
}
