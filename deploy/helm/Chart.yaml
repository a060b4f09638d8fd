apiVersion: v2
name: sandlot
description: Self-hosted sandboxes for AI agents, each in a Pod of its own
type: application
version: 0.1.0
kubeVersion: ">=1.27.0-0"
