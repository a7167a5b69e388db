package rig

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/hack/programs"
)

// controllers are those that need no real node.
const controllers = "deployment,replicaset,statefulset,replicationcontroller,horizontalpodautoscaling," +
	"garbagecollector,namespace,serviceaccount,clusterrole-aggregation"

// featureGates turn on an HPA's tolerance and its minReplicas of 0, which later versions of Kubernetes have by default.
const featureGates = "--feature-gates=HPAConfigurableTolerance=true,HPAScaleToZero=true"

func (c *Cluster) run(ctx context.Context, name string, args ...string) (*Process, error) {
	program, err := programs.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	// These programs allocate heavily as they start; collecting less often saves much of that CPU.
	process, err := startProcess(filepath.Join(c.Dir, name+".log"), []string{"GOGC=200"}, program, args...)
	if err != nil {
		return nil, err
	}
	c.onStop(process.Kill)
	return process, nil
}

func (c *Cluster) startStorageAndAPI(ctx context.Context) error {
	var clientPort, peerPort int
	if err := freePorts(&clientPort, &peerPort); err != nil {
		return err
	}
	etcdURL, peerURL := "http://"+loopback(clientPort), "http://"+loopback(peerPort)
	etcd, err := c.run(ctx, "etcd", "--data-dir=etcd", "--unsafe-no-fsync",
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL)
	if err != nil {
		return err
	}
	if err := etcd.await(ctx, func() error { return probe(plainClient, etcdURL+"/health") }); err != nil {
		return err
	}
	serving, err := c.CA.Issue("kube-apiserver")
	if err != nil {
		return err
	}
	proxy, err := c.frontCA.Issue("front-proxy-client")
	if err != nil {
		return err
	}
	c.apiArgs = append([]string{
		"--etcd-servers=" + etcdURL, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + strconv.Itoa(c.apiPort),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
		"--tls-cert-file=" + serving.CertFile, "--tls-private-key-file=" + serving.KeyFile, "--client-ca-file=" + c.CA.CertFile,
		"--authorization-mode=RBAC", "--disable-admission-plugins=ServiceAccount",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + serving.KeyFile, "--service-account-signing-key-file=" + serving.KeyFile,
		"--requestheader-client-ca-file=" + c.frontCA.CertFile, "--requestheader-allowed-names=front-proxy-client",
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=" + proxy.CertFile, "--proxy-client-key-file=" + proxy.KeyFile,
		featureGates,
	}, c.options.APIServerArgs...)
	return c.StartAPIServer(ctx)
}

// KillAPIServer crashes the API server. Its data stays in etcd.
func (c *Cluster) KillAPIServer() { c.apiServer.Kill() }

// StartAPIServer brings a killed API server back on its old address, and waits until it is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) (err error) {
	if c.apiServer, err = c.run(ctx, "kube-apiserver", c.apiArgs...); err != nil {
		return err
	}
	return c.apiServer.await(ctx, func() error {
		return c.Clientset.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

func (c *Cluster) startControllers(ctx context.Context) error {
	if c.options.NoControllers {
		return nil
	}
	manager, err := c.run(ctx, "kube-controller-manager", append([]string{
		"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--controllers=" + cmp.Or(c.options.Controllers, controllers),
		"--use-service-account-credentials", "--kube-api-qps=500", "--kube-api-burst=1000",
		featureGates,
		"--horizontal-pod-autoscaler-sync-period=" + c.Scaled(15*time.Second).String(),
		"--horizontal-pod-autoscaler-downscale-stabilization=" + c.Scaled(5*time.Minute).String(),
		"--horizontal-pod-autoscaler-cpu-initialization-period=" + c.Scaled(5*time.Minute).String(),
		"--horizontal-pod-autoscaler-initial-readiness-delay=" + c.Scaled(30*time.Second).String(),
	}, c.options.ControllerArgs...)...)
	if err != nil {
		return err
	}
	return manager.await(ctx, func() error {
		return c.Client.Get(ctx, client.ObjectKey{Namespace: "default", Name: "default"}, &corev1.ServiceAccount{})
	})
}

func (c *Cluster) installCRDs(ctx context.Context) error {
	if c.options.NoCRDs {
		return nil
	}
	root, err := programs.Root()
	if err != nil {
		return err
	}
	if err := c.applyFolder(ctx, filepath.Join(root, "manifests", "chart", "files", "crds")); err != nil {
		return err
	}
	return Poll(ctx, func() error { return c.servesKinds(ctx, v1alpha1.GroupVersion, "ScalingPolicy", "PolicyCheckpoint") })
}

func (c *Cluster) applyFolder(ctx context.Context, dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		manifest, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return err
		}
		if err := c.Apply(ctx, string(manifest)); err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	return nil
}

func (c *Cluster) servesKinds(ctx context.Context, api schema.GroupVersion, kinds ...string) error {
	for _, kind := range kinds {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(api.WithKind(kind + "List"))
		if err := c.Client.List(ctx, &list); err != nil {
			return err
		}
	}
	return nil
}
