package healthchecker

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

func TestVerifyRequestFollowsNoRedirectAndQuotesNoAnswer(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Host != "shop.example.com" {
			http.Redirect(w, request, "/secret", http.StatusFound)
		}
	})
	plain, encrypted := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer plain.Close()
	defer encrypted.Close()
	send := func(server *httptest.Server, request v1alpha1.VerifyRequest) string {
		request.Port = int32(netip.MustParseAddrPort(server.Listener.Addr().String()).Port())
		return sendRequest(t.Context(), "127.0.0.1", request)
	}

	assert.Empty(t, send(plain, v1alpha1.VerifyRequest{Host: "shop.example.com"}))
	assert.Empty(t, send(encrypted, v1alpha1.VerifyRequest{Host: "shop.example.com", Scheme: "HTTPS"}))
	assert.Empty(t, send(plain, v1alpha1.VerifyRequest{Status: http.StatusFound}))
	assert.Regexp(t, `^GET /a\?b on port \d+ answered 302, not 200$`, send(plain, v1alpha1.VerifyRequest{Path: "/a?b"}))
	assert.Regexp(t, `^GET / on port \d+ got no valid HTTPS answer$`, send(plain, v1alpha1.VerifyRequest{Scheme: "HTTPS"}))
}
