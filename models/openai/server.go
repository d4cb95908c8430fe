package openai

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// maxReply is far above the longest answer, and stops a wrong URL from filling memory.
const maxReply = 64 << 20

// server is one base URL.
type server struct {
	base          string
	dropsSound    bool
	chat          sdk.ChatCompletionService
	gate          *gate
	wantsNewLimit atomic.Bool
	answers       atomic.Int64
	load          int // the requests of its open videos; guarded by the model's mutex
}

func newServer(base string, o Options, transport http.RoundTripper) (*server, error) {
	// These messages do not quote the URL, which may hold a secret.
	u, err := url.Parse(base)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("a base URL has the form http://localhost:8000/v1 or https://HOST/v1")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("a base URL may hold no user, password or query: the key comes from the environment")
	case strings.HasSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions"):
		return nil, errors.New("a base URL ends before /chat/completions")
	}
	// Unlike a whole client, the service reads nothing from the environment, so OpenAI's variables
	// cannot reach another provider. Its own retries are off, since they cannot slow the other requests.
	chat := sdk.NewChatCompletionService(option.WithBaseURL(base), option.WithAPIKey(o.Key),
		option.WithHTTPClient(&http.Client{Transport: transport}), option.WithMaxRetries(0))
	return &server{base: base, dropsSound: strings.EqualFold(u.Hostname(), deafHost), chat: chat, gate: newGate(o.Concurrency)}, nil
}

func (s *server) limitField() string {
	if s.wantsNewLimit.Load() {
		return newLimitField
	}
	return oldLimitField
}

// post makes one try.
func (s *server) post(ctx context.Context, body [][]byte, timeout time.Duration) reply {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// The reply is read here: providers' errors come in more shapes than the client knows.
	var response *http.Response
	_, err := s.chat.New(ctx, sdk.ChatCompletionNewParams{}, withBody(body), option.WithResponseBodyInto(&response))
	var data []byte
	if response != nil && (err == nil || response.StatusCode >= http.StatusBadRequest) {
		defer response.Body.Close()
		data, err = io.ReadAll(io.LimitReader(response.Body, maxReply))
	}
	network, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case len(data) == maxReply:
		return fault(rejected, fmt.Errorf("the server sent more than the limit of %d MiB", maxReply>>20))
	case err == nil:
		return readReply(response.StatusCode, retryAfter(response.Header), data)
	case untrusted || errors.Is(err, http.ErrSchemeMismatch):
		return fault(fatal, err)
	case network != nil && (network.Op == "dial" || network.Op == "proxyconnect"):
		return fault(unreachable, network)
	case ctx.Err() != nil:
		return fault(passing, fmt.Errorf("no reply within the time-out of %v", timeout))
	case network != nil: // without its port numbers, so that equal causes read the same
		err = network.Err
	}
	return fault(passing, fmt.Errorf("the connection broke: %w", err))
}

// withBody sends the pieces without joining them.
func withBody(pieces [][]byte) option.RequestOption {
	return option.WithMiddleware(func(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		r.GetBody = func() (io.ReadCloser, error) {
			unread := net.Buffers(slices.Clone(pieces))
			return io.NopCloser(&unread), nil
		}
		r.Body, _ = r.GetBody()
		r.ContentLength = 0
		for _, piece := range pieces {
			r.ContentLength += int64(len(piece))
		}
		return next(r)
	})
}

// retryAfter is how long the server asks us to wait, or 0.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(date))
	}
	return 0
}
