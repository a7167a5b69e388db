package manifest

import (
	"errors"
	"os"
	"path/filepath"
)

// Overwrite replaces the file at path in one step, so that a failure leaves it as it was.
func (f *File) Overwrite(path string) error {
	data, err := f.Bytes()
	if err != nil {
		return err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".foresail-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(data)
	if err := errors.Join(err, draft.Chmod(info.Mode().Perm()), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
