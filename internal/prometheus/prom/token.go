package prom

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"
)

const (
	// renewalMargin before credentials expire allows for clocks that differ, and for a slow request.
	renewalMargin = time.Minute
	signInTimeout = 30 * time.Second
)

// tokenTransport sends a bearer token that it renews. Unlike oauth2.Transport, it stops waiting for one at the request's deadline.
type tokenTransport struct {
	next  http.RoundTripper
	cloud string
	fetch func(context.Context) (*oauth2.Token, error)

	current  atomic.Pointer[oauth2.Token]
	renewals singleflight.Group
}

func (t *tokenTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := t.token(request.Context())
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, fmt.Errorf("signing in to %s: %w", t.cloud, err)
	}
	signed := request.Clone(request.Context())
	token.SetAuthHeader(signed)
	response, err := t.next.RoundTrip(signed)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		// It may have been revoked, so the next request gets another.
		t.current.CompareAndSwap(token, nil)
	}
	return response, err
}

func (t *tokenTransport) token(ctx context.Context) (*oauth2.Token, error) {
	if token := t.current.Load(); token != nil && time.Until(token.Expiry) > renewalMargin {
		return token, nil
	}
	renewal := t.renewals.DoChan("", func() (any, error) {
		// Other requests share this renewal, so it outlives the one that began it.
		ctx, cancel := context.WithTimeout(context.Background(), signInTimeout)
		defer cancel()
		token, err := t.fetch(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: signInTimeout}))
		if err == nil {
			t.current.Store(token)
		}
		return token, err
	})
	select {
	case result := <-renewal:
		return result.Val.(*oauth2.Token), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
