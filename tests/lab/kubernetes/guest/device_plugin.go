// A stand-in device plugin for the lab's virtual machine. It offers the emulated cards to a real
// kubelet over the v1beta1 API, with gRPC's framing and the few messages written out by hand.
package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	directory = "/var/lib/kubelet/device-plugins/"
	endpoint  = "lab.sock"
)

// field encodes a text or a message. The API needs no other type.
func field(number int, parts ...string) string {
	value := strings.Join(parts, "")
	return string(binary.AppendUvarint([]byte{byte(number<<3 | 2)}, uint64(len(value)))) + value
}

// items decodes a message that has one field, repeated.
func items(message []byte) (found [][]byte) {
	for len(message) > 0 {
		size, width := binary.Uvarint(message[1:])
		message = message[1+width:]
		found, message = append(found, message[:size]), message[size:]
	}
	return found
}

func frame(message string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
}

// cards maps each card's PCI address to its device file. A faulty build overlooks some.
func cards() map[string]string {
	paths, _ := filepath.Glob("/sys/bus/pci/devices/*/uio/uio*")
	hidden, _ := strconv.Atoi(os.Getenv("LAB_HIDDEN"))
	found := map[string]string{}
	for _, path := range paths[:max(len(paths)-hidden, 0)] {
		found[strings.Split(path, "/")[5]] = "/dev/" + filepath.Base(path)
	}
	return found
}

func allocate(request []byte) (response string, err error) {
	offered := cards()
	for _, container := range items(request) {
		devices := ""
		for _, id := range items(container) {
			file, known := offered[string(id)]
			if !known {
				return "", fmt.Errorf("no card %s", id)
			}
			devices += field(3, field(1, file), field(2, file), field(3, "rw"))
		}
		response += field(1, devices)
	}
	return response, nil
}

func serve(w http.ResponseWriter, r *http.Request) {
	log.Print(r.URL.Path)
	w.Header().Set("Content-Type", "application/grpc")
	body, err := io.ReadAll(r.Body)
	if err != nil || len(body) < 5 {
		return
	}
	status := "0"
	switch strings.TrimPrefix(r.URL.Path, "/v1beta1.DevicePlugin/") {
	case "GetDevicePluginOptions":
		w.Write(frame(""))
	case "ListAndWatch":
		list := ""
		for address := range cards() {
			list += field(1, field(1, address), field(2, "Healthy"))
		}
		w.Write(frame(list))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	case "Allocate":
		if response, err := allocate(body[5:]); err == nil {
			w.Write(frame(response))
		} else {
			log.Print(err)
			status = "5" // Not found
		}
	default:
		status = "12" // Unimplemented
	}
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", status)
}

func plainHTTP2() *http.Protocols {
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	return protocols
}

func register(resource string) error {
	dial := func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", directory+"kubelet.sock")
	}
	transport := &http.Transport{Protocols: plainHTTP2(), DialContext: dial}
	defer transport.CloseIdleConnections()
	client := http.Client{Transport: transport, Timeout: time.Minute}
	request := bytes.NewReader(frame(field(1, "v1beta1") + field(2, endpoint) + field(3, resource)))
	reply, err := client.Post("http://kubelet/v1beta1.Registration/Register", "application/grpc", request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if _, err := io.Copy(io.Discard, reply.Body); err != nil {
		return err
	}
	// A refusal has no body, and so its status is among the headers.
	if reply.Trailer.Get("Grpc-Status") != "0" {
		return fmt.Errorf("the kubelet refused: %v %v", reply.Header, reply.Trailer)
	}
	return nil
}

// offer serves until the socket is gone, which is how a kubelet says that it has restarted.
func offer(resource string) error {
	os.Remove(directory + endpoint)
	listener, err := net.Listen("unix", directory+endpoint)
	if err != nil {
		return err
	}
	server := &http.Server{Protocols: plainHTTP2(), Handler: http.HandlerFunc(serve)}
	go server.Serve(listener)
	defer server.Close()
	if err = register(resource); err == nil {
		log.Printf("Registered %d of %s", len(cards()), resource)
	}
	for err == nil {
		time.Sleep(time.Second)
		_, err = os.Stat(directory + endpoint)
	}
	return err
}

func main() {
	for {
		log.Print(offer(os.Getenv("LAB_RESOURCE")))
		time.Sleep(time.Second)
	}
}
