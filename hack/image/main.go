// Command image builds a Go program into a static, non-root container image, with no container engine.
//
//	go run ./hack/image -name foresail:dev -output bin/foresail-image.tar ./cmd/adapter
//	go run ./hack/image -name REGISTRY/foresail:TAG -push -arch amd64,arm64 ./cmd/adapter
//
// A release builds first and pushes later:
//
//	go run ./hack/image -name REGISTRY/foresail:TAG -layout FOLDER -arch amd64,arm64 ./cmd/adapter
//	go run ./hack/image -name REGISTRY/foresail:TAG -layout FOLDER -push
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

type options struct {
	name, output, layout, arch, ldflags, module string
	push                                        bool
}

func main() {
	var o options
	flag.StringVar(&o.name, "name", "", "the image's name and tag")
	flag.StringVar(&o.output, "output", "", "archive to write, for `docker load` or `kind load image-archive`")
	flag.StringVar(&o.layout, "layout", "", "folder of an OCI layout to write; with -push, to publish in place of a package")
	flag.BoolVar(&o.push, "push", false, "publish the image, with Docker's stored credentials")
	flag.StringVar(&o.arch, "arch", runtime.GOARCH, "architectures, separated by commas; an archive holds one")
	flag.StringVar(&o.ldflags, "ldflags", "-s -w", "passed to go build")
	flag.StringVar(&o.module, "module", ".", "folder of the Go module that provides the package")
	flag.Parse()
	if err := run(o, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(o options, packages []string) error {
	architectures := strings.Split(o.arch, ",")
	prebuilt := o.push && o.layout != ""
	switch {
	case prebuilt && len(packages) > 0:
		return errors.New("-push with -layout publishes what is built already, so it takes no package")
	case !prebuilt && len(packages) != 1:
		return errors.New("name one Go package")
	case (o.push || o.layout != "") == (o.output != ""):
		return errors.New("give one of -output and -push, or -layout")
	case o.output != "" && len(architectures) > 1:
		return errors.New("an archive holds one architecture; several need -push or -layout")
	}
	tag, err := name.NewTag(o.name)
	if err != nil {
		return fmt.Errorf("-name %q: %w", o.name, err)
	}
	if prebuilt {
		index, err := loadLayout(o.layout)
		if err != nil {
			return err
		}
		return publish(tag, index)
	}
	images, err := buildImages(o, packages[0], architectures)
	if err != nil {
		return err
	}
	if o.output != "" {
		return save(o.output, tag, images[0])
	}
	index, err := indexOf(images)
	if err != nil {
		return err
	}
	if o.push {
		return publish(tag, index)
	}
	return saveLayout(o.layout, index)
}

func buildImages(o options, pkg string, architectures []string) ([]v1.Image, error) {
	var images []v1.Image
	for _, arch := range architectures {
		program, err := compile(o, pkg, arch)
		if err != nil {
			return nil, err
		}
		image, err := assemble(path.Base(pkg), program, arch)
		if err != nil {
			return nil, err
		}
		images = append(images, image)
	}
	return images, nil
}

func compile(o options, pkg, arch string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "image")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "program")
	build := exec.Command("go", "build", "-C", o.module, "-ldflags", o.ldflags, "-o", program, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("building %s for %s: %w", pkg, arch, err)
	}
	return os.ReadFile(program)
}
