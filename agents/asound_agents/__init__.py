"""The service's Faust agents. They move messages; what the messages mean is decided in asound_stream."""
