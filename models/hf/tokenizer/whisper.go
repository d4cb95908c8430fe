package tokenizer

// Whisper's class differs from GPT-2's only in the prompt that it adds, which Encode never does.
func init() { classes["WhisperTokenizer"] = classes["GPT2Tokenizer"] }
