package certs

import (
	"crypto/x509"
	"sync"

	"k8s.io/apiserver/pkg/server/dynamiccertificates"
)

// servingCertificate is the certificate in use. The API server library reads it, and is told when it changes.
type servingCertificate struct {
	dnsName string

	mu        sync.Mutex // guards the fields below
	issuer    *x509.Certificate
	cert, key []byte
	listeners []dynamiccertificates.Listener
}

func (s *servingCertificate) Name() string { return "foresail-serving-cert" }

func (s *servingCertificate) CurrentCertKeyContent() (cert, key []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cert, s.key
}

func (s *servingCertificate) AddListener(listener dynamiccertificates.Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, listener)
}

// signWith replaces the certificate, unless this authority signed it.
func (s *servingCertificate) signWith(authority keyPair) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if authority.cert.Equal(s.issuer) {
		return nil
	}
	issued, err := authority.issue(s.dnsName)
	if err != nil {
		return err
	}
	key, err := issued.keyPEM()
	if err != nil {
		return err
	}
	s.issuer, s.cert, s.key = authority.cert, issued.certPEM(), key
	for _, listener := range s.listeners {
		listener.Enqueue()
	}
	return nil
}
