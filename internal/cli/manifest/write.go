package manifest

import "github.com/foresail-dev/foresail/internal/cli/atomicfile"

// Rewrite is a file's new content, ready to be saved.
type Rewrite struct {
	path    string
	content []byte
}

// Rewrite encodes a file that ReadFile read, as it now stands, in the encoding that it had.
func (f *File) Rewrite() (Rewrite, error) {
	text, err := f.Text()
	if err != nil {
		return Rewrite{}, err
	}
	content, err := f.encoding.NewEncoder().Bytes([]byte(text))
	return Rewrite{path: f.path, content: content}, err
}

// Check says whether Save could replace the file.
func (r Rewrite) Check() error { return atomicfile.Check(r.path) }

// Save replaces the file in one step.
func (r Rewrite) Save() error { return atomicfile.Write(r.path, r.content) }
