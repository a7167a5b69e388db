package prom

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// awsService is the name that Amazon Managed Service for Prometheus is signed for.
const awsService = "aps"

// workspaceHost matches a workspace's public address and its VPC endpoint.
var workspaceHost = regexp.MustCompile(`(?:^|\.)aps-workspaces(?:-fips)?\.([a-z0-9-]+)\.`)

// awsTransport signs each request with Signature Version 4.
//
// github.com/prometheus/sigv4 wraps the same calls, but wants credentials at once and ignores a request's deadline.
// An outage of STS would then keep the adapter from starting, and hold up its decisions.
type awsTransport struct {
	next        http.RoundTripper
	region      string
	credentials aws.CredentialsProvider
	signer      *signer.Signer
}

func newAWSTransport(host, role string, next http.RoundTripper) (http.RoundTripper, error) {
	renewEarly := func(cache *aws.CredentialsCacheOptions) { cache.ExpiryWindow = renewalMargin }
	settings, err := config.LoadDefaultConfig(context.Background(),
		config.WithRegion(regionOf(host)), config.WithCredentialsCacheOptions(renewEarly),
		// Requests share one renewal, which none of their deadlines ends.
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(signInTimeout)))
	if err != nil {
		return nil, err
	}
	if settings.Region == "" {
		return nil, errors.New("--prometheus is not a workspace's own address, so it does not give the region; set AWS_REGION")
	}
	credentials := settings.Credentials
	if role != "" {
		credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), role), renewEarly)
	}
	return &awsTransport{next, settings.Region, credentials, signer.NewSigner()}, nil
}

func regionOf(host string) string {
	if parts := workspaceHost.FindStringSubmatch(host); parts != nil {
		return parts[1]
	}
	return ""
}

func (t *awsTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	signed := request.Clone(request.Context())
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
		signed.Body = io.NopCloser(bytes.NewReader(body))
	}
	// The API client marks a POST as repeatable with a header that has no value. It is never sent, so it must not be signed.
	signed.Header.Del("Idempotency-Key")

	credentials, err := t.credentials.Retrieve(request.Context())
	if err != nil {
		return nil, fmt.Errorf("signing in to AWS: %w", err)
	}
	sum := sha256.Sum256(body)
	if err := t.signer.SignHTTP(request.Context(), credentials, signed, hex.EncodeToString(sum[:]), awsService, t.region, time.Now()); err != nil {
		return nil, fmt.Errorf("signing in to AWS: %w", err)
	}
	signed.Header["Idempotency-Key"] = nil
	return t.next.RoundTrip(signed)
}
