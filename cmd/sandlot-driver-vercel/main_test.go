package main

import (
	"testing"

	"github.com/sandlot/sandlot/internal/module/moduletest"
)

func TestMain(m *testing.M) { moduletest.Main(m, main) }

func TestLive(t *testing.T) { moduletest.Run(t, moduletest.Live(t, "vercel")) }
