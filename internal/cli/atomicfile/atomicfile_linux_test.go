package atomicfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/foresail-dev/foresail/internal/cli/atomicfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func oldFile(t *testing.T, mode os.FileMode) string {
	path := filepath.Join(t.TempDir(), "report.html")
	must(t, os.WriteFile(path, []byte("old"), mode))
	return path
}

// wantAlone also checks that no temporary file is left.
func wantAlone(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	if entries, _ := os.ReadDir(filepath.Dir(path)); string(got) != want || len(entries) != 1 {
		t.Errorf("got %.40q, in a folder of %v", got, entries)
	}
}

func TestWriteKeepsTheLinkTheModeAndTheOwner(t *testing.T) {
	path, link := oldFile(t, 0o640), filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(path, link))
	if os.Geteuid() == 0 {
		must(t, os.Chown(path, 1234, 5678))
	}
	var before, after syscall.Stat_t
	must(t, syscall.Stat(path, &before))
	must(t, atomicfile.Check(link))
	must(t, atomicfile.Write(link, []byte("new")))
	must(t, syscall.Stat(path, &after))
	wantAlone(t, path, "new")
	if after.Uid != before.Uid || after.Gid != before.Gid || after.Mode != before.Mode {
		t.Errorf("it was %+v, and is %+v", before, after)
	}
}

func TestAWriteThatRunsOutOfRoomLeavesTheOldFile(t *testing.T) {
	path := oldFile(t, 0o600)
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 16, Max: usual.Max}))
	err := atomicfile.Write(path, make([]byte, 1<<17))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if err == nil || err.Error() != "cannot write "+path+": file too large" {
		t.Errorf("got error %v", err)
	}
	wantAlone(t, path, "old")
}

func TestRefusalsNameTheCause(t *testing.T) {
	readOnly := oldFile(t, 0o444)
	for path, want := range map[string]string{readOnly: "read-only", t.TempDir(): "is a directory", filepath.Join(t.TempDir(), "a", "b"): "no folder"} {
		for _, err := range []error{atomicfile.Check(path), atomicfile.Write(path, []byte("new"))} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got error %v, want %q", err, want)
			}
		}
	}
	wantAlone(t, readOnly, "old")
}

func TestAPipeIsWrittenToAndNotReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer reader.Close()
	must(t, atomicfile.Write(path, []byte("new")))
	got := make([]byte, 3)
	if _, err := reader.Read(got); err != nil || string(got) != "new" {
		t.Errorf("got %q, %v", got, err)
	}
}
