package openai

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"framewise/internal/testvideo"
	"framewise/media"
	"framewise/models"
)

func withSound(requests []models.Request, samples ...float32) []models.Request {
	sound := &media.Sound{Samples: samples}
	for i := range requests {
		requests[i].Parts[0].Sound = sound
	}
	return requests
}

func TestSoundFollowsTheFramesAsWAV(t *testing.T) {
	s := serve(t, echo)
	m := open(t, nil, s)
	if _, err := generate(t.Context(), m, withSound(questions("q", 2, smallClip()), 0, 0.25, -0.5, 1, -1, 1.7)); err != nil {
		t.Fatal(err)
	}
	parts := s.requests[1].parts
	if len(parts) != 6 || !strings.HasPrefix(parts[4], "wav,") {
		t.Fatalf("%.40q", parts)
	}
	// A wrong rate or number of channels in the header would change the samples.
	file := filepath.Join(t.TempDir(), "sound.wav")
	data, err := base64.StdEncoding.DecodeString(parts[4][4:])
	if err != nil || os.WriteFile(file, data, 0o600) != nil {
		t.Fatal(err)
	}
	got := testvideo.FFmpeg(t, "-i", file, "-ar", "16000", "-ac", "1", "-f", "s16le", "-")
	if want, _ := binary.Append(nil, binary.LittleEndian, []int16{0, 8192, -16384, 32767, -32768, 32767}); !bytes.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	alone := []models.Request{{Parts: []models.Part{{Sound: &media.Sound{Samples: []float32{0, 0.25, -0.5, 1, -1, 1}}}}}}
	if _, err := generate(t.Context(), m, alone); err != nil || !slices.Equal(s.requests[2].parts, parts[4:5]) {
		t.Errorf("alone, the sound gave %.40q, %v", s.requests[2].parts, err)
	}
}

func TestRejectedSound(t *testing.T) {
	for _, c := range []struct {
		status  int
		message string
		stops   bool
	}{
		{400, "Invalid 'messages[0]'. Content blocks are expected to be either text or image_url type.", true},
		{400, "At most 0 audio(s) may be provided in one prompt.", true},
		{500, "audio input is not supported - hint: if this is unexpected, you may need to provide the mmproj", true},
		{404, "No endpoints found that support input audio", true},
		{422, "messages[0]: unknown variant `input_audio`, expected `text`", true},
		{400, "Audio exceeds maximum allowed duration of 600s", false},
		{413, "Request Entity Too Large", false},
	} {
		s := serve(t, say(c.status, fmt.Sprintf(`{"error":{"message":%q}}`, c.message)))
		responses, err := generate(t.Context(), open(t, nil, s), withSound(questions("q", 3, smallClip()), 0))
		wantFlag, wantRequests := "--video-only", 1
		if !c.stops && err == nil {
			err, wantFlag, wantRequests = responses[0].Err, "--max-audio", 3
		}
		if text := fmt.Sprint(err); !strings.Contains(text, c.message) || !strings.Contains(text, wantFlag) || len(s.requests) != wantRequests {
			t.Errorf("after %d requests: %v", len(s.requests), err)
		}
	}
}

func TestAProviderThatDropsSoundGetsNone(t *testing.T) {
	s := serve(t, echo)
	m := open(t, nil, s)
	named, err := newServer("https://"+deafHost+"/v1", m.options, nil)
	if err != nil {
		t.Fatal(err)
	}
	m.servers[0].dropsSound = named.dropsSound // requests still go to the loopback server
	_, err = generate(t.Context(), m, withSound(questions("q", 1, smallClip()), 0))
	if !strings.Contains(fmt.Sprint(err), "--video-only") || len(s.requests) != 0 {
		t.Errorf("after %d requests: %v", len(s.requests), err)
	}
	mustEcho(t, m, 1, 1)
}
