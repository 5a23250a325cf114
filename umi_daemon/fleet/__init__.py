"""MQTT reporting from a backpack, and the ledger of many."""
