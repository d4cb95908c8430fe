// Package fakemodel is a models.Model for tests, whose replies a function gives.
package fakemodel

import (
	"cmp"
	"context"
	"iter"
	"math"

	"framewise/media"
	"framewise/models"
)

// Model answers each call's requests in order.
type Model struct {
	About models.Info
	Used  models.Usage
	// Reply need not set the response's ID or Stop. An error ends the call.
	Reply func(context.Context, models.Request) (models.Response, error)
}

// Info returns About.
func (m *Model) Info() models.Info { return m.About }

// Usage returns Used.
func (m *Model) Usage() models.Usage { return m.Used }

// Close does nothing.
func (m *Model) Close() error { return nil }

// FrameFormat asks for small square frames, of MaxPixels if that is set.
func (m *Model) FrameFormat(_ media.Size, _ int, framing models.Framing) (media.Format, error) {
	side := cmp.Or(int(math.Sqrt(float64(framing.MaxPixels))), 32)
	return media.Format{Size: media.Size{Width: side, Height: side}, Filter: media.Bilinear}, nil
}

// Generate calls Reply for each request.
func (m *Model) Generate(ctx context.Context, requests []models.Request) iter.Seq2[models.Response, error] {
	return func(yield func(models.Response, error) bool) {
		for _, request := range requests {
			if ctx.Err() != nil {
				yield(models.Response{}, ctx.Err())
				return
			}
			response, err := m.Reply(ctx, request)
			response.ID = request.ID
			if response.Stop == "" {
				response.Stop = models.Finished
			}
			if request.OnText != nil {
				request.OnText(response.Text)
			}
			if !yield(response, err) || err != nil {
				return
			}
		}
	}
}
