package prom

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"
)

// Cloud is whose managed store to sign in to, with the credentials that its own tools would find. It is a pflag.Value.
type Cloud string

// The clouds. The zero value is none.
const (
	AWS    Cloud = "aws"
	Azure  Cloud = "azure"
	Google Cloud = "google"
)

// Set implements pflag.Value.
func (c *Cloud) Set(text string) error {
	switch cloud := Cloud(text); cloud {
	case "", AWS, Azure, Google:
		*c = cloud
		return nil
	}
	return errors.New("want aws, azure or google")
}

// Type implements pflag.Value.
func (*Cloud) Type() string { return "cloud" }

func (c *Cloud) String() string { return string(*c) }

// withCloud fetches no credentials yet, so the adapter starts even while its cloud's sign-in is down.
func (o *Options) withCloud(next http.RoundTripper) (http.RoundTripper, error) {
	address, err := url.Parse(o.URL)
	if err != nil {
		return nil, err
	}
	switch o.Cloud {
	case AWS:
		return newAWSTransport(address.Hostname(), o.AWSRole, next)
	case Azure:
		fetch := func(ctx context.Context) (*oauth2.Token, error) {
			return azureToken(ctx, azureResource(address.Hostname()))
		}
		return &tokenTransport{next: next, cloud: "Azure", fetch: fetch}, nil
	case Google:
		return &tokenTransport{next: next, cloud: "Google Cloud", fetch: googleToken}, nil
	}
	return next, nil
}
