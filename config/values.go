package config

// Secret is text that must not appear in logs or errors.
type Secret string

// Size is a number of bytes.
type Size int64
