// Package atomicfile saves every file that a command writes: whole, or not at all.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces a file in one step, or creates it. It follows a symbolic link, keeps the owner and the
// permissions, and refuses a read-only file. A device or a pipe is simply written to.
func Write(path string, content []byte) error {
	if isStream(path) {
		return os.WriteFile(path, content, 0)
	}
	target, temporary, err := prepare(path)
	if err == nil {
		defer func() { _ = os.Remove(temporary.Name()) }()
		_, err = temporary.Write(content)
		err = errors.Join(err, temporary.Sync(), temporary.Close())
	}
	if err == nil {
		err = os.Rename(temporary.Name(), target)
	}
	return describe(path, err)
}

// Check says whether Write could save a file, so that a command can fail before its long work. An empty path passes.
func Check(path string) error {
	if path == "" || isStream(path) {
		return nil
	}
	_, temporary, err := prepare(path)
	if err == nil {
		err = errors.Join(temporary.Close(), os.Remove(temporary.Name()))
	}
	return describe(path, err)
}

func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// describe leaves out the temporary file's name, which means nothing to the user.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if ofPath, found := errors.AsType[*fs.PathError](err); found {
		err = ofPath.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// prepare finds the file that path stands for, and makes an empty one beside it that can take its place.
func prepare(path string) (target string, temporary *os.File, err error) {
	target, err = filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		temporary, err = createBeside(path)
		return path, temporary, err
	}
	if err != nil {
		return "", nil, err
	}
	old, err := statWritable(target)
	if err != nil {
		return "", nil, err
	}
	temporary, err = createBeside(target)
	if err != nil {
		return "", nil, err
	}
	if err := errors.Join(copyOwner(temporary, old), temporary.Chmod(old.Mode().Perm())); err != nil {
		return "", nil, errors.Join(err, temporary.Close(), os.Remove(temporary.Name()))
	}
	return target, temporary, nil
}

// statWritable is needed because a rename asks leave of the folder alone.
func statWritable(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	// Root may open any file, so the mode is checked too.
	if info.Mode().Perm()&0o222 == 0 {
		return nil, errors.New("it is read-only")
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	return info, file.Close()
}

// createBeside leaves the mode to the umask, where os.CreateTemp would make the file private.
func createBeside(path string) (*os.File, error) {
	folder := filepath.Dir(path)
	file, err := os.OpenFile(filepath.Join(folder, ".foresail-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no folder %s", folder)
	}
	return file, err
}
