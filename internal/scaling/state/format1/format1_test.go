package format1

import (
	"fmt"
	"os"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// shape lists what gob matches on: each field's path and kind.
func shape(path string, of reflect.Type) (lines string) {
	switch of.Kind() {
	case reflect.Struct:
		for field := range of.Fields() {
			lines += shape(path+"."+field.Name, field.Type)
		}
		return lines
	case reflect.Pointer:
		return shape(path, of.Elem())
	case reflect.Array:
		return shape(fmt.Sprintf("%s[%d]", path, of.Len()), of.Elem())
	case reflect.Slice:
		return shape(path+"[]", of.Elem())
	default:
		return fmt.Sprintln(path, of.Kind())
	}
}

func TestTheShapeIsAsReleased(t *testing.T) {
	released, err := os.ReadFile("testdata/shape.txt")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(released), shape("", reflect.TypeFor[Engine]())); diff != "" {
		t.Errorf("format 1 is frozen; make the change in a new format, with a migration:\n%s", diff)
	}
}
