package prom

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// azureWorkspaceHost ends differently in each of Azure's clouds, and a token is for one of them.
var azureWorkspaceHost = regexp.MustCompile(`prometheus\.monitor\.azure\.(com|us|cn)$`)

// azureResource is what to ask for a token for.
func azureResource(host string) string {
	return "https://" + cmp.Or(azureWorkspaceHost.FindString(host), "prometheus.monitor.azure.com")
}

// azureToken reads the variables that Azure's own libraries do, and that AKS sets for a workload identity.
func azureToken(ctx context.Context, resource string) (*oauth2.Token, error) {
	secret, assertionFile := os.Getenv("AZURE_CLIENT_SECRET"), os.Getenv("AZURE_FEDERATED_TOKEN_FILE")
	if secret == "" && assertionFile == "" {
		return azureCLIToken(ctx, resource)
	}
	tenant, client := os.Getenv("AZURE_TENANT_ID"), os.Getenv("AZURE_CLIENT_ID")
	if tenant == "" || client == "" {
		return nil, errors.New("set both AZURE_TENANT_ID and AZURE_CLIENT_ID")
	}
	tokenURL, err := url.JoinPath(cmp.Or(os.Getenv("AZURE_AUTHORITY_HOST"), "https://login.microsoftonline.com"), tenant, "oauth2/v2.0/token")
	if err != nil {
		return nil, fmt.Errorf("AZURE_AUTHORITY_HOST: %w", err)
	}
	grant := clientcredentials.Config{
		ClientID: client, ClientSecret: secret, TokenURL: tokenURL,
		Scopes: []string{resource + "/.default"}, AuthStyle: oauth2.AuthStyleInParams,
	}
	if secret == "" {
		// The kubelet replaces this file before the token in it expires.
		assertion, err := os.ReadFile(assertionFile)
		if err != nil {
			return nil, fmt.Errorf("AZURE_FEDERATED_TOKEN_FILE: %w", err)
		}
		grant.EndpointParams = url.Values{
			"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
			"client_assertion":      {strings.TrimSpace(string(assertion))},
		}
	}
	return grant.Token(ctx)
}

// azureCLIToken is that of the person who ran `az login`.
func azureCLIToken(ctx context.Context, resource string) (*oauth2.Token, error) {
	var complaint strings.Builder
	command := exec.CommandContext(ctx, "az", "account", "get-access-token", "--resource", resource, "--output", "json")
	command.Stderr = &complaint
	output, err := command.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("there is no workload identity (AZURE_FEDERATED_TOKEN_FILE), no AZURE_CLIENT_SECRET and no az command")
	}
	if err != nil {
		return nil, fmt.Errorf("az: %w: %s", err, complaint.String())
	}
	var reply struct {
		AccessToken string `json:"accessToken"`
		ExpiresOn   int64  `json:"expires_on"`
	}
	if err := json.Unmarshal(output, &reply); err != nil || reply.AccessToken == "" || reply.ExpiresOn == 0 {
		return nil, errors.New("az gave no token with an expiry; version 2.54 or later is needed")
	}
	return &oauth2.Token{AccessToken: reply.AccessToken, Expiry: time.Unix(reply.ExpiresOn, 0)}, nil
}
