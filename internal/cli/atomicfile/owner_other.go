//go:build !unix

package atomicfile

import (
	"io/fs"
	"os"
)

// copyOwner has nothing to copy: on Windows a new file takes its folder's access rules.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
