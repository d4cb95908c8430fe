//go:build !noserved

package main

import (
	"framewise/models"
	"framewise/models/openai"
)

// openServed checks the flags, and sends nothing.
func (f *modelFlags) openServed() (models.Model, error) {
	s := f.Server
	model, err := openai.Open(openai.Options{
		Name: f.servedName(), BaseURLs: s.BaseURL, Key: s.key(), Extra: s.Extra.fields, PNG: f.ImageFormat == "png",
		Concurrency: s.Concurrency, Timeout: s.Timeout, Retries: s.Retries,
	})
	if err != nil {
		return nil, usageErrorf("%w", err)
	}
	return model, nil
}
