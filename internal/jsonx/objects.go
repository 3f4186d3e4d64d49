package jsonx

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/vibench/vibench/internal/check"
)

// schemaKey tells editors where a file's JSON Schema is. Any outermost object may have it.
const schemaKey = "$schema"

// keys calls read on each key of an object, and read consumes the value.
func (d *decoder) keys(read func(key []byte) error) error {
	if d.PeekKind() != '{' {
		return d.mismatch("an object")
	}
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' {
		var key []byte
		if key, err = d.text(); err == nil {
			err = read(key)
		}
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

// object reads a struct. A member of a union also has the key discriminator.
func (d *decoder) object(v reflect.Value, discriminator string) error {
	fields, lenient := Fields(v.Type()), d.lenient && !d.inUnion
	seen, discriminated := make([]bool, len(fields)), false
	err := d.keys(func(key []byte) error {
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == string(key) })
		switch {
		case i >= 0 && seen[i], discriminated && string(key) == discriminator:
			return check.Errorf(string(key), "is given twice")
		case discriminator != "" && string(key) == discriminator:
			discriminated = true
			return d.SkipValue()
		case i < 0 && (lenient || string(key) == schemaKey && d.StackDepth() == 1):
			return d.SkipValue()
		case i < 0:
			return unknownKey(string(key), fields)
		}
		field := v.FieldByIndex(fields[i].index)
		if lenient && d.PeekKind() == 'n' && !field.Addr().Type().Implements(unmarshaler) {
			return d.SkipValue()
		}
		seen[i] = true
		return check.Under(fields[i].Name, d.value(field))
	})
	for i, field := range fields {
		switch {
		case err != nil || seen[i]:
		case field.Required:
			err = check.Errorf(field.Name, "is missing")
		case field.Default != "":
			err = Decode([]byte(field.Default), v.FieldByIndex(field.index).Addr().Interface())
		}
	}
	return err
}

var unmarshaler = reflect.TypeFor[interface{ UnmarshalJSON([]byte) error }]()

func unknownKey(key string, fields []Field) error {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return check.Unknown(pathOf(key), "key", key, names)
}

// pathOf is a key as a step of a path: short, and with no control characters.
func pathOf(key string) string { return strings.Trim(fmt.Sprintf("%.40q", key), `"`) }

// dictionary reads a map whose keys are strings.
func (d *decoder) dictionary(v reflect.Value) error {
	v.Set(reflect.MakeMap(v.Type()))
	return d.keys(func(text []byte) error {
		name := string(text)
		key, element := reflect.ValueOf(name).Convert(v.Type().Key()), reflect.New(v.Type().Elem()).Elem()
		if v.MapIndex(key).IsValid() {
			return check.Errorf(pathOf(name), "is given twice")
		}
		if err := d.value(element); err != nil {
			return check.Under(pathOf(name), err)
		}
		v.SetMapIndex(key, element)
		return nil
	})
}
