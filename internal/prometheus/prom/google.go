package prom

import (
	"context"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

const googleScope = "https://www.googleapis.com/auth/monitoring.read"

// googleToken uses Application Default Credentials. They are looked up each time, so a replaced key file is read.
func googleToken(ctx context.Context) (*oauth2.Token, error) {
	source, err := google.DefaultTokenSource(ctx, googleScope)
	if err != nil {
		return nil, err
	}
	return source.Token()
}
