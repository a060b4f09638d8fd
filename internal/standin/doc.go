// Package standin is what the stand-ins for hosted providers share. Only tests import it, on Linux.
//
// A stand-in is a server on loopback that answers as a provider's API does. Its sandboxes are boxes
// of real processes on a disk of real files. A box keeps a test tidy, and is no defence.
package standin
