package main

import (
	"cmp"
	"context"
	"iter"
	"net/url"
	"regexp"

	"framewise/models"
)

// A role is the part of a second model, which works beside that of --model. The zero role is that model's.
type role struct {
	name     string // also its flag, and the start of its other flags
	ownFlags string // those beyond serverFlags, as alternatives of a pattern
}

var (
	judgeRole      = role{"judge", "device|thinking|max-tokens|temperature"}
	summarizerRole = role{"summarizer", "thinking"}
)

// blame makes an error about a model one about the role, with the role's flags.
func (r role) blame(err error) error {
	if err == nil || r.name == "" {
		return err
	}
	flags := regexp.MustCompile(`--(base-url|key-env|extra|concurrency|timeout|retries|` + r.ownFlags + `)\b`)
	return reworded{err, "the " + r.name + ": " + flags.ReplaceAllString(err.Error(), "--"+r.name+"-$1")}
}

type reworded struct {
	cause error
	text  string
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.cause }

// inRole is a model that blames its role for the faults that end its work.
type inRole struct {
	models.Model
	role role
}

func (m inRole) Generate(ctx context.Context, requests []models.Request) iter.Seq2[models.Response, error] {
	return func(yield func(models.Response, error) bool) {
		for response, err := range m.Model.Generate(ctx, requests) {
			if !yield(response, m.role.blame(err)) {
				return
			}
		}
	}
}

// beside completes and checks the role's flags, or returns nil if they name no model. A local model that
// has no device of its own takes the first's, and a served one that has no server likewise.
func (r role) beside(app *app, first *modelFlags, second modelFlags) (*modelFlags, error) {
	if second.Model == "" {
		if len(second.Server.BaseURL) > 0 {
			return nil, usageErrorf("--%s-base-url goes with --%[1]s %sNAME", r.name, servedPrefix)
		}
		return nil, nil
	}
	second.FramesAs, second.DecodeAttention = "auto", "auto"
	switch ownKey := app.given[r.name+"-key-env"]; {
	case !second.isServed():
		if second.Device == "auto" {
			second.Device = cmp.Or(first.Device, "auto")
		}
	case len(second.Server.BaseURL) == 0:
		if second.Server.BaseURL = first.Server.BaseURL; !ownKey {
			second.Server.KeyEnv = cmp.Or(first.Server.KeyEnv, defaultKeyEnv)
		}
		if !first.isServed() {
			first.Server.BaseURL = nil
		}
	case !ownKey && first.isServed() && second.Server.key() != "" && second.Server.key() == first.Server.key() && !sameHost(second.Server.BaseURL, first.Server.BaseURL):
		return nil, usageErrorf("the %s is on another host than the model, and would get its key: name the %[1]s's key with --%[1]s-key-env", r.name)
	}
	return &second, r.blame(second.checkModelFlags())
}

func sameHost(a, b []string) bool {
	host := func(urls []string) string {
		if len(urls) > 0 {
			if parsed, err := url.Parse(urls[0]); err == nil {
				return parsed.Hostname()
			}
		}
		return ""
	}
	return host(a) == host(b)
}
