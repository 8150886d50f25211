package promcheck

import (
	"encoding/pem"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
)

func ask(t *testing.T, code int, body string) model.Answer {
	const query = `rate(errors{node=~"a|b"}[1m])`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/api/v1/query "+query, r.URL.Path+" "+r.FormValue("query"))
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}))
	defer server.Close()
	client, err := New(server.URL, "")
	require.NoError(t, err)
	return client.Highest(t.Context(), query)
}

func result(kind, value string) string {
	return fmt.Sprintf(`{"status": "success", "data": {"resultType": %q, "result": %s}}`, kind, value)
}

func vector(values ...string) string {
	for i, value := range values {
		values[i] = fmt.Sprintf(`{"metric": {}, "value": [1, %q]}`, value)
	}
	return result("vector", "["+strings.Join(values, ",")+"]")
}

func TestTheAnswerIsTheHighestValue(t *testing.T) {
	for body, want := range map[string]float64{vector("0.1", "0.7", "0.2"): 0.7, vector("-2", "-3"): -2, vector("1", "+Inf"): math.Inf(1), result("scalar", `[1, "4"]`): 4} {
		assert.Equal(t, model.Answer{OK: true, Value: &want, ValidFor: interval}, ask(t, http.StatusOK, body))
	}
}

func TestWhatIsNoNumberNeverPassesAndIsAskedAgain(t *testing.T) {
	for _, c := range []struct {
		code          int
		body, message string
	}{
		{http.StatusOK, vector(), "no data"},
		{http.StatusOK, vector("NaN"), "NaN"},
		{http.StatusOK, vector("0", "NaN"), "NaN"},
		{http.StatusOK, result("matrix", "[]"), "instant vector or a scalar"},
		{http.StatusOK, result("vector", `[{"metric": {}, "histogram": [1, {"count": "1", "sum": "1"}]}]`), "histogram"},
		{http.StatusOK, `{"status": "success", "warnings": ["store eu-1 is down"], "data": {"resultType": "scalar", "result": [1, "0"]}}`, "partial: store eu-1"},
		{http.StatusOK, "<html>", "bad_response"},
		{http.StatusBadRequest, `{"status": "error", "errorType": "bad_data", "error": "parse error"}`, "parse error"},
		{http.StatusServiceUnavailable, "", "503"},
	} {
		answer := ask(t, c.code, c.body)
		assert.False(t, answer.OK, c.body)
		assert.Contains(t, answer.Message, c.message)
		assert.Equal(t, interval, answer.ValidFor)
	}
}

func TestANumberBesideNaNIsStillReported(t *testing.T) {
	answer := ask(t, http.StatusOK, vector("NaN", "0.9"))
	assert.False(t, answer.OK)
	assert.Equal(t, new(0.9), answer.Value)
}

func TestWithNoAddressTheAnswerNamesTheFlag(t *testing.T) {
	client, err := New("", "")
	require.NoError(t, err)
	answer := client.Highest(t.Context(), "up")
	assert.False(t, answer.OK)
	assert.Contains(t, answer.Message, "--prometheus-address")
}

func TestAPrometheusWithItsOwnCAAndAToken(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer secret", r.Header.Get("Authorization"))
		fmt.Fprint(w, vector("0"))
	}))
	defer server.Close()
	dir := t.TempDir()
	for name, content := range map[string]string{
		"ca.crt":      string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"token":       "secret\n",
		"config.yaml": "tls_config: {ca_file: ca.crt}\nauthorization: {credentials_file: token}\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	client, err := New(server.URL, filepath.Join(dir, "config.yaml"))
	require.NoError(t, err)
	assert.Equal(t, model.Answer{OK: true, Value: new(0.0), ValidFor: interval}, client.Highest(t.Context(), "up"))
}
