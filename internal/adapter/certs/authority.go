package certs

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// clockSkew backdates certificates, for an API server whose clock is behind.
const clockSkew = time.Hour

// keyPair is a certificate and its key.
type keyPair struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

func newAuthority(now time.Time, lifetime time.Duration) (keyPair, error) {
	return sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: fmt.Sprintf("foresail-ca@%d", now.Unix())},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(lifetime),
		IsCA:                  true,
		MaxPathLenZero:        true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}, nil)
}

// issue signs a serving certificate that lasts as long as the authority.
func (p keyPair) issue(hosts ...string) (keyPair, error) {
	template := p.leaf("foresail", x509.ExtKeyUsageServerAuth)
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(template, &p)
}

// issueClient does the same for a caller.
func (p keyPair) issueClient(name string) (keyPair, error) {
	return sign(p.leaf(name, x509.ExtKeyUsageClientAuth), &p)
}

func (p keyPair) leaf(name string, usage x509.ExtKeyUsage) *x509.Certificate {
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: p.cert.NotBefore, NotAfter: p.cert.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{usage},
	}
}

// sign makes a key and its certificate, which is self-signed if parent is nil.
func sign(template *x509.Certificate, parent *keyPair) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	if parent == nil {
		parent = &keyPair{cert: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.cert, key.Public(), parent.key)
	if err != nil {
		return keyPair{}, err
	}
	cert, err := x509.ParseCertificate(der)
	return keyPair{cert: cert, key: key}, err
}

func (p keyPair) certPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: p.cert.Raw})
}

func (p keyPair) keyPEM() ([]byte, error) {
	return keyutil.MarshalPrivateKeyToPEM(p.key)
}

// lifeLeft is the share of an authority's life that remains.
func (p keyPair) lifeLeft(now time.Time) float64 {
	made := p.cert.NotBefore.Add(clockSkew)
	return p.cert.NotAfter.Sub(now).Seconds() / p.cert.NotAfter.Sub(made).Seconds()
}

// The steps of a rotation, as shares of an authority's life that remain. Between them the successor is trusted but unused.
const (
	makeSuccessorAt = 0.5
	stopSigningAt   = 0.25
)

// authorities are all that are trusted, oldest first.
type authorities []keyPair

// rotated drops expired authorities and adds a successor when one is due.
func (a authorities) rotated(now time.Time, lifetime time.Duration) (authorities, error) {
	kept := slices.DeleteFunc(slices.Clone(a), func(p keyPair) bool { return p.lifeLeft(now) <= 0 })
	if len(kept) > 0 && kept[len(kept)-1].lifeLeft(now) > makeSuccessorAt {
		return kept, nil
	}
	successor, err := newAuthority(now, lifetime)
	if err != nil {
		return nil, err
	}
	return append(kept, successor), nil
}

// signer is the authority that has been trusted longest and is not near its end.
func (a authorities) signer(now time.Time) keyPair {
	for _, p := range a {
		if p.lifeLeft(now) > stopSigningAt {
			return p
		}
	}
	return a[len(a)-1]
}

func (a authorities) bundle() []byte {
	var certs []byte
	for _, p := range a {
		certs = append(certs, p.certPEM()...)
	}
	return certs
}

func (a authorities) keys() ([]byte, error) {
	var keys []byte
	for _, p := range a {
		key, err := p.keyPEM()
		if err != nil {
			return nil, err
		}
		keys = append(keys, key...)
	}
	return keys, nil
}

// parseAuthorities reads what bundle and keys wrote.
func parseAuthorities(bundle, keys []byte) (authorities, error) {
	if len(bytes.TrimSpace(bundle)) == 0 {
		return nil, nil
	}
	certs, err := certutil.ParseCertsPEM(bundle)
	if err != nil {
		return nil, err
	}
	var parsed authorities
	for _, cert := range certs {
		var block *pem.Block
		block, keys = pem.Decode(keys)
		if block == nil {
			return nil, errors.New("a certificate has no key")
		}
		key, err := x509.ParseECPrivateKey(block.Bytes)
		if err != nil {
			return nil, err
		}
		if !cert.IsCA || !key.PublicKey.Equal(cert.PublicKey) {
			return nil, fmt.Errorf("%q is not an authority with a matching key", cert.Subject.CommonName)
		}
		parsed = append(parsed, keyPair{cert: cert, key: key})
	}
	return parsed, nil
}
