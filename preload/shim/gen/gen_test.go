package main

import (
	"os"
	"testing"
)

func TestHooksAreCurrent(t *testing.T) {
	committed, err := os.ReadFile("../hooks.c")
	if err != nil {
		t.Fatal(err)
	}
	if string(committed) != source() {
		t.Error("hooks.c is not what the table gives: run go generate ./preload/shim/gen")
	}
}
