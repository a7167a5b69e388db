package certs

import (
	"bytes"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
)

// The Secret's keys. Each holds PEM blocks, oldest first.
const (
	bundleKey = "ca.crt"
	keysKey   = "ca.key"
)

// sharedSecret is where replicas agree on the authorities: of two that write at once, one loses and reads the other's.
type sharedSecret struct {
	client   corev1client.SecretInterface
	name     string
	lifetime time.Duration
}

// current returns the stored authorities, after rotating them if that is due.
func (s sharedSecret) current(ctx context.Context, now time.Time) (current authorities, err error) {
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(retry.DefaultRetry, lostRace, func() error {
		current, err = s.rotate(ctx, now)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("certificate Secret %q: %w", s.name, err)
	}
	return current, nil
}

func (s sharedSecret) rotate(ctx context.Context, now time.Time) (authorities, error) {
	secret, err := s.client.Get(ctx, s.name, metav1.GetOptions{})
	absent := apierrors.IsNotFound(err)
	if absent {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
	} else if err != nil {
		return nil, err
	}
	stored, err := parseAuthorities(secret.Data[bundleKey], secret.Data[keysKey])
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not the adapter's (%w); remove them to get a new authority, or serve your own certificate with --tls-cert-file", bundleKey, keysKey, err)
	}
	current, err := stored.rotated(now, s.lifetime)
	if err != nil || bytes.Equal(current.bundle(), stored.bundle()) {
		return current, err
	}
	keys, err := current.keys()
	if err != nil {
		return nil, err
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	secret.Data[bundleKey], secret.Data[keysKey] = current.bundle(), keys
	if !absent {
		_, err = s.client.Update(ctx, secret, metav1.UpdateOptions{})
		return current, err
	}
	return current, createSecret(ctx, s.client, secret)
}

// createSecret is for an adapter that runs with more rights than the chart gives it.
func createSecret(ctx context.Context, client corev1client.SecretInterface, secret *corev1.Secret) error {
	_, err := client.Create(ctx, secret, metav1.CreateOptions{})
	if apierrors.IsForbidden(err) {
		err = fmt.Errorf("it does not exist; create it empty, as the chart does: %w", err)
	}
	return err
}
