from types import SimpleNamespace

controls = SimpleNamespace(AfModeEnum=SimpleNamespace(Manual=0, Auto=1, Continuous=2))


class ColorSpace:
    @staticmethod
    def Sycc():
        return "sycc"
