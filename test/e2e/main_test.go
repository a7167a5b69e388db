//go:build e2e

// Package e2e tests the shipped manifests and image on a cluster with real pods and the real metrics-server.
//
// It creates a kind cluster, and never reads KUBECONFIG. To use another cluster, set E2E_KUBECONFIG to its
// kubeconfig and E2E_LOAD_IMAGE to a command that puts the image archive given as its last argument on the nodes.
//
// A test takes a namespace and runs beside the others. One that disturbs the adapter leaves out t.Parallel.
//
//	t.Parallel()
//	installForesail(t)
//	web := deploySample(t, 2)
//	web.setLoad(3) // in pods' worth of requested CPU
//	cluster.Create(t, rig.HPA(web.Namespace, web.Name, rig.CPUMetric(70)))
//	cluster.Foresail(t, "status", "-n", web.Namespace).OK(t)
//	image := loadImage(t, "test/sample")
package e2e

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/foresail-dev/foresail/hack/programs"
	"github.com/foresail-dev/foresail/test/rig"
)

var (
	// cluster has its clients and commands, but none of the rig's stand-ins.
	cluster = &rig.Cluster{}
	// loadCommand, followed by an image archive, puts the image on the nodes.
	loadCommand []string
	teardown    undoStack
)

func TestMain(m *testing.M) {
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		<-interrupted
		log.Fatal(errors.Join(errors.New("interrupted"), teardown.run()))
	}()
	code, err := 1, setUp()
	if err == nil {
		code = m.Run()
	}
	if err := errors.Join(err, teardown.run()); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

func setUp() (err error) {
	if cluster.Dir, err = os.MkdirTemp("", "foresail-e2e-"); err != nil {
		return err
	}
	teardown.push(func() error { return os.RemoveAll(cluster.Dir) })
	cluster.Kubeconfig, loadCommand = os.Getenv("E2E_KUBECONFIG"), strings.Fields(os.Getenv("E2E_LOAD_IMAGE"))
	if (cluster.Kubeconfig == "") != (len(loadCommand) == 0) {
		return errors.New("set both E2E_KUBECONFIG and E2E_LOAD_IMAGE, or neither")
	}
	if cluster.Kubeconfig == "" {
		if err := createKindCluster(); err != nil {
			return err
		}
	}
	if cluster.Config, err = clientcmd.BuildConfigFromFlags("", cluster.Kubeconfig); err != nil {
		return err
	}
	cluster.Config.QPS, cluster.Config.WarningHandler = -1, rest.NoWarnings{}
	if cluster.Clientset, err = kubernetes.NewForConfig(cluster.Config); err != nil {
		return err
	}
	if cluster.Client, err = rig.NewClient(cluster.Config); err != nil {
		return err
	}
	if err := rig.Poll(context.Background(), func() error { return kubectl("top", "node") }); err != nil {
		return err
	}
	return startPrometheus(context.Background())
}

// undoStack holds the steps that put the machine and the cluster back.
type undoStack struct {
	mu    sync.Mutex
	steps []func() error
}

func (u *undoStack) push(step func() error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.steps = append(u.steps, step)
}

func (u *undoStack) run() (err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, step := range slices.Backward(u.steps) {
		err = errors.Join(err, step())
	}
	u.steps = nil
	return err
}

// run runs a command at the top of the checkout. Its error carries the output.
func run(command ...string) error {
	root, err := programs.Root()
	if err != nil {
		return err
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, output)
	}
	return nil
}

func kubectl(args ...string) error {
	program, err := programs.Find(context.Background(), "kubectl")
	if err != nil {
		return err
	}
	return run(append([]string{program, "--kubeconfig", cluster.Kubeconfig, "--cache-dir", cluster.Dir}, args...)...)
}
