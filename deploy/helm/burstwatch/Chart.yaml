apiVersion: v2
name: burstwatch
description: Watches web forums live and tells you of an outage or a scandal, once and early
type: application
version: 0.1.0
appVersion: "0.1.0"
