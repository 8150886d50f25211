// Package promcheck runs a canary's queries against Prometheus.
package promcheck

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/config"
	prommodel "github.com/prometheus/common/model"

	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

const (
	// interval is how often a check is repeated while the canary bakes. Prometheus has no event to wait for.
	interval = 5 * time.Second
	timeout  = 10 * time.Second
)

// Client queries one Prometheus. The zero Client has none, and answers so.
type Client struct{ api promv1.API }

// New returns a Client for the Prometheus at an address, which may be empty. configFile, unless empty, holds its
// certificates and credentials in Prometheus's own format for an HTTP client.
func New(address, configFile string) (*Client, error) {
	if address == "" {
		return &Client{}, nil
	}
	var err error
	settings := &config.DefaultHTTPClientConfig
	if configFile != "" {
		if settings, _, err = config.LoadHTTPConfigFile(configFile); err != nil {
			return nil, fmt.Errorf("--prometheus-config: %w", err)
		}
		settings.SetDirectory(filepath.Dir(configFile))
	}
	transport, err := config.NewRoundTripperFromConfig(*settings, "prometheus")
	if err != nil {
		return nil, fmt.Errorf("--prometheus-config: %w", err)
	}
	connection, err := api.NewClient(api.Config{Address: address, RoundTripper: transport})
	if err != nil {
		return nil, fmt.Errorf("--prometheus-address: %w", err)
	}
	return &Client{promv1.NewAPI(connection)}, nil
}

// Highest returns the highest value of an instant query.
func (c *Client) Highest(ctx context.Context, query string) model.Answer {
	values, warnings, err := c.values(ctx, query)
	if err != nil {
		return model.Answer{Message: err.Error(), ValidFor: interval}
	}
	answer := model.Answer{OK: true, ValidFor: interval}
	if slices.ContainsFunc(values, math.IsNaN) {
		answer.OK, answer.Message = false, "the query gives NaN, as a ratio does when there are no requests"
	}
	// A value that is too high fails the revision even so.
	if len(warnings) > 0 {
		answer.OK, answer.Message = false, "the answer may be partial: "+warnings[0]
	}
	if values = slices.DeleteFunc(values, math.IsNaN); len(values) > 0 {
		answer.Value = new(slices.Max(values))
	}
	return answer
}

func (c *Client) values(ctx context.Context, query string) (values []float64, warnings []string, err error) {
	if c.api == nil {
		return nil, nil, errors.New("the manager runs without --prometheus-address")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, warnings, _, err := c.api.Query(ctx, query, time.Time{})
	if err != nil {
		return nil, nil, err
	}
	switch result := result.(type) {
	case *prommodel.Scalar:
		values = append(values, float64(result.Value))
	case prommodel.Vector:
		for _, sample := range result {
			if sample.Histogram != nil {
				return nil, nil, errors.New("the query gives a histogram, and must give numbers")
			}
			values = append(values, float64(sample.Value))
		}
	default:
		return nil, nil, errors.New("the query must give an instant vector or a scalar")
	}
	if len(values) == 0 {
		return nil, nil, errors.New("the query gives no data")
	}
	return values, warnings, nil
}
