package main

import _ "github.com/sandlot/sandlot/internal/tenant/serve" // takes over when started as a container's guest
