package certs

import (
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	certutil "k8s.io/client-go/util/cert"
)

var (
	expiryDesc = prometheus.NewDesc("foresail_certificate_expiry_timestamp_seconds",
		"When the serving certificate expires.", nil, nil)
	failuresDesc = prometheus.NewDesc("foresail_certificate_sync_errors_total",
		"Failed attempts to renew the certificate or update the APIService.", nil, nil)
	holderDesc = prometheus.NewDesc("foresail_apiservice_state",
		"1 for the state of the external-metrics APIService: own, foreign or absent.", []string{"state"}, nil)
)

// Describe implements prometheus.Collector.
func (k *Keeper) Describe(descs chan<- *prometheus.Desc) {
	descs <- expiryDesc
	descs <- failuresDesc
	descs <- holderDesc
}

// Collect implements prometheus.Collector.
func (k *Keeper) Collect(metrics chan<- prometheus.Metric) {
	metrics <- prometheus.MustNewConstMetric(failuresDesc, prometheus.CounterValue, float64(k.failures.Load()))
	if expiry, err := k.expiry(); err == nil {
		metrics <- prometheus.MustNewConstMetric(expiryDesc, prometheus.GaugeValue, float64(expiry.Unix()))
	}
	if state := k.holder.Load(); state != nil {
		metrics <- prometheus.MustNewConstMetric(holderDesc, prometheus.GaugeValue, 1, string(*state))
	}
}

func (k *Keeper) expiry() (time.Time, error) {
	content, _ := k.serving.CurrentCertKeyContent()
	if k.supplied() {
		var err error
		content, err = os.ReadFile(k.certFile)
		if err != nil {
			return time.Time{}, err
		}
	}
	chain, err := certutil.ParseCertsPEM(content)
	if err != nil {
		return time.Time{}, err
	}
	return chain[0].NotAfter, nil
}
