package testmodel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"time"

	"framewise/media"
)

// Whisper gives the sizes of a made-up Whisper checkpoint, whose heads are 64 wide.
type Whisper struct{ Width, Bins, EncoderLayers, DecoderLayers, Text, Positions int }

// SmallWhisper is the one that tools/reference/whisper.py makes too.
func SmallWhisper() Whisper { return Whisper{128, 128, 2, 2, 259, 24} }

// LargeWhisper has the sizes of large-v3, or with 4 decoder layers of large-v3-turbo.
func LargeWhisper(decoderLayers int) Whisper {
	return Whisper{1280, 128, 32, decoderLayers, 50358, 448}
}

// Write writes the checkpoint into a folder. Unless they are random, its weights are zeros in a sparse file.
func (w Whisper) Write(dir string, random bool) error {
	end, vocabulary := w.Text, w.Text+7+1501
	tokenizer, _ := data.ReadFile("recorded/tokenizer.json")
	return errors.Join(
		Patch(dir, "tokenizer.json", string(tokenizer)),
		Patch(dir, "config.json", map[string]any{
			"model_type": "whisper", "d_model": w.Width, "num_mel_bins": w.Bins, "vocab_size": vocabulary, "max_target_positions": w.Positions,
			"encoder_layers": w.EncoderLayers, "encoder_attention_heads": w.Width / 64, "encoder_ffn_dim": 4 * w.Width,
			"decoder_layers": w.DecoderLayers, "decoder_attention_heads": w.Width / 64, "decoder_ffn_dim": 4 * w.Width,
		}),
		Patch(dir, "generation_config.json", map[string]any{
			"eos_token_id": end, "decoder_start_token_id": end + 1, "lang_to_id": map[string]int{"<|en|>": end + 2, "<|de|>": end + 3},
			"task_to_id": map[string]int{"transcribe": end + 4}, "no_timestamps_token_id": end + 6,
			"suppress_tokens": []int{1, 2, end - 1, end + 1, end + 4, end + 5}, "max_initial_timestamp_index": 50,
		}),
		WriteTensors(filepath.Join(dir, "model.safetensors"), w.weights(vocabulary), random))
}

func (w Whisper) weights(vocabulary int) (weights []Weight) {
	add := func(name string, centre, spread float64, shape ...int) {
		weights = append(weights, Weight{Name: "model." + name, Shape: shape, Centre: centre, Spread: spread})
	}
	layer := func(name string, shape ...int) {
		if len(shape) == 1 {
			add(name+".weight", 1, 0.5, shape...)
		} else {
			add(name+".weight", 0, 0.125, shape...)
		}
		if !strings.HasSuffix(name, "k_proj") && !strings.Contains(name, "embed") {
			add(name+".bias", 0, 0.125, shape[0])
		}
	}
	stack := func(name string, layers, positions int, attentions ...string) {
		layer(name+".embed_positions", positions, w.Width)
		layer(name+".layer_norm", w.Width)
		for i := range layers {
			in := fmt.Sprint(name, ".layers.", i, ".")
			for _, attention := range attentions {
				layer(in+attention+"_layer_norm", w.Width)
				for _, projection := range []string{".q_proj", ".k_proj", ".v_proj", ".out_proj"} {
					layer(in+attention+projection, w.Width, w.Width)
				}
			}
			layer(in+"final_layer_norm", w.Width)
			layer(in+"fc1", 4*w.Width, w.Width)
			layer(in+"fc2", w.Width, 4*w.Width)
		}
	}
	layer("encoder.conv1", w.Width, w.Bins, 3)
	layer("encoder.conv2", w.Width, w.Width, 3)
	layer("decoder.embed_tokens", vocabulary, w.Width)
	stack("encoder", w.EncoderLayers, 1500, "self_attn")
	stack("decoder", w.DecoderLayers, w.Positions, "self_attn", "encoder_attn")
	return weights
}

// Beeps returns sound that comes and goes as speech does, at a pitch that depends on the seed.
func Beeps(seed int, length time.Duration) []float32 {
	samples := make([]float32, length/media.SampleTime(1))
	for i := range samples {
		if i%8000 < 3000 {
			samples[i] = float32(0.3 * math.Sin(float64(i)*float64(3+seed+i/8000%7)/25))
		}
	}
	return samples
}

// Track is a media.Track of samples in memory.
type Track []float32

// Duration implements media.Track.
func (t *Track) Duration() time.Duration { return 0 }

// Close implements media.Track.
func (t *Track) Close() {}

// Read implements media.Track.
func (t *Track) Read(_ context.Context, samples []float32) (int, error) {
	n := copy(samples, *t)
	if *t = (*t)[n:]; n == 0 {
		return 0, io.EOF
	}
	return n, nil
}
