// Package promcheck runs a canary's queries against Prometheus.
package promcheck

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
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

// New returns a Client for the Prometheus at an address, which may be empty.
func New(address string) (*Client, error) {
	if address == "" {
		return &Client{}, nil
	}
	connection, err := api.NewClient(api.Config{Address: address})
	if err != nil {
		return nil, fmt.Errorf("--prometheus-address: %w", err)
	}
	return &Client{promv1.NewAPI(connection)}, nil
}

// Highest returns the highest value of an instant query.
func (c *Client) Highest(ctx context.Context, query string) model.Answer {
	values, err := c.values(ctx, query)
	if err != nil {
		return model.Answer{Message: err.Error(), ValidFor: interval}
	}
	answer := model.Answer{OK: true, ValidFor: interval}
	if slices.ContainsFunc(values, math.IsNaN) {
		answer.OK, answer.Message = false, "the query gives NaN, as a ratio does when there are no requests"
	}
	if values = slices.DeleteFunc(values, math.IsNaN); len(values) > 0 {
		answer.Value = new(slices.Max(values))
	}
	return answer
}

func (c *Client) values(ctx context.Context, query string) ([]float64, error) {
	if c.api == nil {
		return nil, errors.New("the manager runs without --prometheus-address")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, _, err := c.api.Query(ctx, query, time.Time{})
	if err != nil {
		return nil, err
	}
	var values []float64
	switch result := result.(type) {
	case *prommodel.Scalar:
		values = append(values, float64(result.Value))
	case prommodel.Vector:
		for _, sample := range result {
			if sample.Histogram != nil {
				return nil, errors.New("the query gives a histogram, and must give numbers")
			}
			values = append(values, float64(sample.Value))
		}
	default:
		return nil, errors.New("the query must give an instant vector or a scalar")
	}
	if len(values) == 0 {
		return nil, errors.New("the query gives no data")
	}
	return values, nil
}
