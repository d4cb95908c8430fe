package main

import "errors"

type pullCmd struct{}

func (*pullCmd) Run(*app) error { return errors.ErrUnsupported }
