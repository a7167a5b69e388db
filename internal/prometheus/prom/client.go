// Package prom is the Prometheus client of the adapter and the CLI. It returns checked values,
// and keeps credentials out of its errors.
package prom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
)

// longestQuote keeps what a server says short enough for a condition or an event.
const longestQuote = 300

// Client queries one Prometheus. It is safe for concurrent use.
type Client struct {
	api     promv1.API
	options Options
	waits   []func(context.Context) error
}

// New checks the options and builds a client. It does not contact Prometheus.
func New(options Options) (*Client, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	options.RangeTimeout = cmp.Or(options.RangeTimeout, defaultRangeTimeout)
	options.MaxResponseBytes = cmp.Or(options.MaxResponseBytes, defaultMaxBytes)
	options.TenantHeader = cmp.Or(options.TenantHeader, defaultTenantHeader)
	transport, err := options.transport()
	if err != nil {
		return nil, fmt.Errorf("setting up the Prometheus client: %w", err)
	}
	client, err := api.NewClient(api.Config{Address: options.URL, Client: &http.Client{
		Transport: limitedTransport{transport, options.MaxResponseBytes},
		// A redirect would carry the credentials to wherever it points.
		CheckRedirect: func(*http.Request, []*http.Request) error { return errRedirect },
	}})
	if err != nil {
		return nil, fmt.Errorf("setting up the Prometheus client: %w", err)
	}
	return &Client{api: promv1.NewAPI(client), options: options}, nil
}

// Paced returns a client that also calls wait before each request, such as a rate.Limiter's Wait.
// The time spent waiting does not count against a query's time limit.
func (c *Client) Paced(wait func(context.Context) error) *Client {
	paced := *c
	paced.waits = append(slices.Clone(c.waits), wait)
	return &paced
}

// call makes one request within a time limit, and turns warnings and failures into this package's errors.
func (c *Client) call(ctx context.Context, limit time.Duration, request func(context.Context) (promv1.Warnings, error)) error {
	for _, wait := range c.waits {
		if err := wait(ctx); err != nil {
			return err
		}
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	warnings, err := request(limited)
	switch {
	case err == nil:
		return c.checkWarnings(warnings)
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", ErrUnavailable, ctx.Err())
	case limited.Err() != nil:
		return fmt.Errorf("%w within %s", ErrTimeout, limit)
	}
	return c.explain(err)
}

func (c *Client) checkWarnings(warnings promv1.Warnings) error {
	for _, warning := range warnings {
		// Some versions send advice on style, such as a counter's name, among the warnings. The data is whole.
		if !strings.HasPrefix(warning, "PromQL info:") {
			return fmt.Errorf("%w: %s", ErrPartial, c.quote(warning))
		}
	}
	return nil
}

func (c *Client) explain(err error) error {
	var refusal *promv1.Error
	var transport *url.Error
	switch {
	case errors.Is(err, ErrTooLarge):
		return fmt.Errorf("%w: over %d bytes (--prometheus-max-response-bytes)", ErrTooLarge, c.options.MaxResponseBytes)
	case errors.As(err, &transport):
		return fmt.Errorf("%w: %s", ErrUnavailable, c.quote(transport.Err.Error()))
	case !errors.As(err, &refusal) || refusal.Type == promv1.ErrBadResponse:
		return fmt.Errorf("%w: the reply is not from Prometheus' query API; check --prometheus", ErrUnavailable)
	case refusal.Type == promv1.ErrBadData || refusal.Type == promv1.ErrExec:
		return fmt.Errorf("%w: %s", ErrRejected, c.quote(refusal.Msg))
	case strings.HasSuffix(refusal.Msg, ": 401") || strings.HasSuffix(refusal.Msg, ": 403"):
		return fmt.Errorf("%w (%s); check the --prometheus-* credentials", ErrDenied, c.quote(refusal.Msg))
	case strings.HasSuffix(refusal.Msg, ": 404"):
		return fmt.Errorf("%w: not found (404); --prometheus is the URL that comes before /api/v1", ErrUnavailable)
	}
	return fmt.Errorf("%w: %s", ErrUnavailable, c.quote(refusal.Msg))
}

// quote makes a server's words safe to show: one short line, without any secret that it echoed.
func (c *Client) quote(text string) string {
	for _, file := range []string{c.options.BearerTokenFile, c.options.PasswordFile, c.options.TenantFile} {
		content, _ := os.ReadFile(file)
		if secret := strings.TrimSpace(string(content)); secret != "" {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > longestQuote {
		text = strings.ToValidUTF8(text[:longestQuote], "") + "..."
	}
	return text
}

// limitedTransport fails a reply whose body, once decompressed, passes a size.
type limitedTransport struct {
	next  http.RoundTripper
	limit int64
}

func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil {
		response.Body = &limitedBody{response.Body, t.limit}
	}
	return response, err
}

type limitedBody struct {
	io.ReadCloser
	left int64
}

func (b *limitedBody) Read(into []byte) (int, error) {
	count, err := b.ReadCloser.Read(into)
	b.left -= int64(count)
	if b.left < 0 {
		return 0, ErrTooLarge
	}
	return count, err
}
