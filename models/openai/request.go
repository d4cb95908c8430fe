package openai

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"image/png"
	"maps"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"framewise/media"
	"framewise/media/turbojpeg"
	"framewise/models"
)

const jpegQuality = 95

// The two names of the token limit. OpenAI's newer models reject the first, and some servers ignore
// the second without a word, so we send the first until a server asks for the second.
const (
	oldLimitField = "max_tokens"
	newLimitField = "max_completion_tokens"
)

// flatten returns a request's parts as text, images and sounds only.
func flatten(parts []models.Part) (flat []models.Part) {
	for _, part := range parts {
		if part.Clip == nil {
			flat = append(flat, part)
		} else if flat = append(flat, part.LabelledFrames()...); part.Sound != nil {
			flat = append(flat, models.Part{Sound: part.Sound})
		}
	}
	return flat
}

// prefixOf names what a request may share with others in a server's cache: its parts up to the last clip or
// sound, or else up to the first image. It is empty for text alone.
func prefixOf(request models.Request) string {
	end := 1 + slices.IndexFunc(request.Parts, func(p models.Part) bool { return p.Image != nil })
	for i, part := range request.Parts {
		if part.Clip != nil || part.Sound != nil {
			end = i + 1
		}
	}
	var name []byte
	for _, part := range flatten(request.Parts[:end]) {
		name = fmt.Appendf(name, "%q%p%p", part.Text, part.Image, part.Sound)
	}
	return string(name)
}

// encodeSounds encodes each distinct sound of a video's requests once.
func encodeSounds(requests []models.Request) map[*media.Sound][]byte {
	encoded := map[*media.Sound][]byte{}
	for _, request := range requests {
		for _, part := range request.Parts {
			if part.Sound != nil && encoded[part.Sound] == nil {
				encoded[part.Sound] = soundPart(part.Sound)
			}
		}
	}
	return encoded
}

// encodePictures encodes each distinct picture of a video's requests once.
func (m *Model) encodePictures(requests []models.Request) (map[*media.Picture][]byte, error) {
	var distinct []*media.Picture
	encoded := map[*media.Picture][]byte{}
	for _, request := range requests {
		for _, part := range flatten(request.Parts) {
			if _, seen := encoded[part.Image]; part.Image != nil && !seen {
				distinct, encoded[part.Image] = append(distinct, part.Image), nil
			}
		}
	}
	var mu sync.Mutex
	var encoding errgroup.Group
	for _, picture := range distinct {
		m.encoders <- struct{}{}
		encoding.Go(func() error {
			part, err := imagePart(picture, m.options.PNG)
			<-m.encoders
			mu.Lock()
			defer mu.Unlock()
			encoded[picture] = part
			return err
		})
	}
	return encoded, encoding.Wait()
}

// imagePart is a picture as JSON.
func imagePart(picture *media.Picture, lossless bool) ([]byte, error) {
	format, encode := "jpeg", func(p *media.Picture) ([]byte, error) { return turbojpeg.Encode(p, jpegQuality) }
	if lossless {
		format, encode = "png", encodePNG
	}
	file, err := encode(picture)
	part := []byte(`{"type":"image_url","image_url":{"url":"data:image/` + format + `;base64,`)
	return append(base64.StdEncoding.AppendEncode(part, file), `"}}`...), err
}

func encodePNG(picture *media.Picture) ([]byte, error) {
	var file bytes.Buffer
	err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, picture.Image())
	return file.Bytes(), err
}

// body is a request as JSON, in pieces. Pictures and sounds are shared between questions: an encoder would
// read and copy megabytes for each.
func (o Options) body(request models.Request, v *video, limitField string) ([][]byte, error) {
	fields, err := json.Marshal(o.fields(request, limitField))
	if err != nil {
		return nil, err
	}
	pieces := [][]byte{fields[:len(fields)-1], []byte(`,"messages":[{"role":"user","content":`)}
	parts := flatten(request.Parts)
	if len(parts) == 1 && parts[0].Image == nil && parts[0].Sound == nil { // a server of text may not take a list
		return append(pieces, quote(parts[0].Text), []byte("}]}")), nil
	}
	pieces = append(pieces, []byte("["))
	for i, part := range parts {
		if i > 0 {
			pieces = append(pieces, []byte(","))
		}
		switch {
		case part.Image != nil:
			pieces = append(pieces, v.pictures[part.Image])
		case part.Sound != nil:
			pieces = append(pieces, v.sounds[part.Sound])
		default:
			pieces = append(pieces, fmt.Appendf(nil, `{"type":"text","text":%s}`, quote(part.Text)))
		}
	}
	return append(pieces, []byte("]}]}")), nil
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

// fields are all of a request but its messages.
func (o Options) fields(request models.Request, limitField string) map[string]any {
	fields := map[string]any{"model": o.Name, "temperature": request.Temperature}
	if o.Extra[oldLimitField] == nil && o.Extra[newLimitField] == nil {
		fields[limitField] = request.MaxTokens
	}
	if request.Temperature > 0 { // a greedy answer needs no seed, and some servers reject the field
		hash := fnv.New32a()
		fmt.Fprint(hash, request.Seed, "/", request.SeedName())
		fields["seed"] = hash.Sum32() & math.MaxInt32
	}
	maps.Copy(fields, o.Extra)
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	return fields
}
