// Package stored has the checks that every stored format must pass.
package stored

import (
	"bytes"
	"encoding"
	"math/rand/v2"
	"os"
	"reflect"
	"testing"
	"time"
)

// Fixture reads a file in testdata.
func Fixture(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Restore loads a fixture into a model.
func Restore[M encoding.BinaryUnmarshaler](t *testing.T, model M, fixture []byte) M {
	t.Helper()
	if err := model.UnmarshalBinary(fixture); err != nil {
		t.Fatal(err)
	}
	return model
}

// Equal checks that a value is exactly the one wanted.
func Equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v; want %+v", what, got, want)
	}
}

// RoundTrip fills every field of a stored type, and checks that each comes back from the live type in its own place.
func RoundTrip[Stored, Live any](t *testing.T, toLive func(Stored) Live, toStored func(Live) Stored) {
	t.Helper()
	var want Stored
	fill(reflect.ValueOf(&want).Elem(), rand.New(rand.NewPCG(1, 1)))
	Equal(t, "the round trip", toStored(toLive(want)), want)
}

func fill(value reflect.Value, random *rand.Rand) {
	number := 1 + random.Int64N(1<<30)
	switch {
	case value.Type() == reflect.TypeFor[time.Time]():
		value.Set(reflect.ValueOf(time.Unix(number, 0)))
	case value.Type() == reflect.TypeFor[*rand.PCG]():
		value.Set(reflect.ValueOf(rand.NewPCG(uint64(number), 1)))
	case value.Kind() == reflect.Bool:
		value.SetBool(true)
	case value.Kind() == reflect.Struct:
		for i := range value.NumField() {
			fill(value.Field(i), random)
		}
	case value.Kind() == reflect.Slice, value.Kind() == reflect.Array:
		if value.Kind() == reflect.Slice {
			value.Set(reflect.MakeSlice(value.Type(), 3, 3))
		}
		for i := range value.Len() {
			fill(value.Index(i), random)
		}
	default:
		value.Set(reflect.ValueOf(number).Convert(value.Type()))
	}
}

// GobFields checks that a fixture names every field of a stored type, as gob does even for a field that is zero.
// A field that was renamed or added would otherwise read as zero, with no error.
func GobFields[Stored any](t *testing.T, fixture []byte) {
	t.Helper()
	checkFields(t, reflect.TypeFor[Stored](), fixture)
}

func checkFields(t *testing.T, shape reflect.Type, fixture []byte) {
	t.Helper()
	switch {
	case shape.Implements(reflect.TypeFor[encoding.BinaryMarshaler]()):
		// It writes its own bytes, with no names.
	case shape.Kind() == reflect.Slice, shape.Kind() == reflect.Array:
		checkFields(t, shape.Elem(), fixture)
	case shape.Kind() == reflect.Struct:
		for field := range shape.Fields() {
			if !bytes.Contains(fixture, append([]byte{byte(len(field.Name))}, field.Name...)) {
				t.Errorf("the fixture has no field %s.%s", shape.Name(), field.Name)
			}
			checkFields(t, field.Type, fixture)
		}
	}
}
