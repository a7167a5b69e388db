// Command install prints the path of each program named, after installing into .tools/bin those not on PATH.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/foresail-dev/foresail/hack/programs"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintf(os.Stderr, "usage: go run ./hack/install PROGRAM...\nprograms: %s, keda, vpa\n", strings.Join(programs.Names(), ", "))
		os.Exit(2)
	}
	for _, name := range os.Args[1:] {
		path, err := install(context.Background(), name)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		fmt.Println(path)
	}
}

func install(ctx context.Context, name string) (path string, err error) {
	switch name {
	case "keda":
		files, err := programs.KEDA(ctx)
		return files.Operator, err
	case "vpa":
		files, err := programs.VPA(ctx)
		return files.Updater, err
	}
	return programs.Find(ctx, name)
}
