package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"

	"github.com/cenkalti/backoff/v5"
)

// Limits on a listing. The hub sends 1,000 entries a page, in well under 1 MB.
const (
	maxPages     = 1000
	maxPageBytes = 32 << 20
)

var nextPage = regexp.MustCompile(`<([^>]+)>\s*;\s*rel="next"`)

// list asks the hub for the repository's commit, unless it is known, and for the files at that commit.
func (c *Client) list(ctx context.Context, r *repository) (listing, error) {
	if c.offline && r.kind == datasets {
		return nil, errors.New("HF_HUB_OFFLINE forbids downloading it; --unpack needs no network")
	} else if c.offline {
		return nil, c.offlineError("it")
	}
	api := c.endpoint + "/api/" + r.kind + "/" + r.id
	if r.commit == "" {
		var info struct{ SHA string }
		if _, err := c.getJSON(ctx, api+"/revision/"+url.PathEscape(r.revision), &info); err != nil {
			return nil, err
		}
		if !sha1Hex.MatchString(info.SHA) {
			return nil, fmt.Errorf("the hub named the commit %q, which is not a hash", info.SHA)
		}
		r.commit = info.SHA
	}
	files := listing{}
	for address, pages := api+"/tree/"+r.commit+"?recursive=true&expand=false", 0; address != ""; pages++ {
		if pages == maxPages {
			return nil, fmt.Errorf("its list of files has over %d pages", maxPages)
		}
		var entries []struct {
			Type, Path, OID, XetHash string
			Size                     int64
			LFS                      struct {
				OID  string
				Size int64
			}
		}
		var err error
		if address, err = c.getJSON(ctx, address, &entries); err != nil {
			return nil, err
		}
		for _, e := range entries {
			if e.Type == "file" {
				files[e.Path] = file{Size: e.Size, BlobID: e.OID, SHA256: e.LFS.OID, LFSSize: e.LFS.Size, XetHash: e.XetHash}
			}
		}
	}
	if !files.valid() {
		return nil, fmt.Errorf("the hub withheld its checksums, as it does when access is gated: %s", c.accessAdvice())
	}
	return files, nil
}

// getJSON decodes one answer of the API, and returns the address of its next page, if any.
func (c *Client) getJSON(ctx context.Context, address string, into any) (next string, err error) {
	err = c.retry(ctx, func() error {
		return c.get(ctx, address, nil, func(response *http.Response, body io.Reader) error {
			if match := nextPage.FindStringSubmatch(response.Header.Get("Link")); match != nil {
				next = match[1]
			}
			data, err := io.ReadAll(io.LimitReader(body, maxPageBytes))
			if err != nil {
				return err
			}
			if err := json.Unmarshal(data, into); err != nil {
				return backoff.Permanent(fmt.Errorf("%s does not answer as a Hugging Face hub: %w", c.host(), err))
			}
			return nil
		})
	})
	return next, err
}

func (c *Client) offlineError(what string) error {
	return fmt.Errorf("%s is not in the cache at %s, and HF_HUB_OFFLINE forbids downloading it", what, c.cache)
}

func (c *Client) accessAdvice() string {
	if c.token == "" {
		return "get access on its page at " + c.host() + ", and set HF_TOKEN to a token of that account"
	}
	return "check on its page at " + c.host() + " that the account of your token (HF_TOKEN, or the saved one) has access"
}

// refusal explains an answer other than success, and marks it as permanent if trying again cannot help.
func (c *Client) refusal(response *http.Response) error {
	var reason string
	switch status, code := response.StatusCode, response.Header.Get("X-Error-Code"); {
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return fmt.Errorf("%s answered with status %d", c.host(), status)
	case code == "GatedRepo":
		reason = "access is gated: " + c.accessAdvice()
	case code == "EgressLimitReached":
		reason = fmt.Sprintf("your account has reached its download limit: %q", response.Header.Get("X-Error-Message"))
	case code == "RevisionNotFound":
		reason = "it has no such revision"
	case code == "EntryNotFound":
		reason = "the hub has no such file"
	case response.Header.Get("X-Error-Message") == "Invalid credentials in Authorization header":
		reason = "the hub rejected your token (HF_TOKEN, or the saved one)"
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusNotFound:
		reason = fmt.Sprintf("not found (status %d): check the name; if it is private or gated, %s", status, c.accessAdvice())
	default:
		reason = fmt.Sprintf("%s answered with status %d %q", c.host(), status, response.Header.Get("X-Error-Message"))
	}
	return backoff.Permanent(errors.New(reason))
}
